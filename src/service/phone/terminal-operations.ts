import * as z from 'zod';
import type { Census } from '../../census/census.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { change, stream } from '../../core/operations.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import { measureTerminal } from '../../hosts/terminal-size.ts';
import { type Keystrokes, keyboardOf } from '../../panes/keyboard.ts';
import { followTerminal } from './live-terminal.ts';

const KEYS = ['esc', 'tab', 'shift+tab', 'enter', 'backspace', 'up', 'down', 'left', 'right', 'ctrl+c'] as const;

export const terminalIdSchema = z.string().min(1).max(300).describe("An agent's `terminal_id`, which is never reused");

export const frameSchema = z.object({
  cols: z.int(),
  rows: z.int(),
  full: z.boolean().describe('It paints the whole screen'),
  bytes: z.string().describe('For a terminal emulator, in base64'),
});

const terminal = z.strictObject({ terminal_id: terminalIdSchema });

export function terminalOperations(census: Census, cli: HerdrCli | undefined) {
  let viewers = 0;
  async function findRun(terminalId: string) {
    const { machine } = census.locateTerminal(terminalId);
    if (!machine) throw agentLeft();
    await machine.pollIfOverdue();
    const { source, problem } = machine;
    const tools =
      source?.remote ?? (source && cli && { runHerdr: cli.forSession(source.address.session), measureTerminal });
    if (problem || !source || !tools) throw problem;
    const { run } = census.locateTerminal(terminalId);
    if (run && !run.process) await run.inspect();
    if (!run?.process) throw run?.outage ?? agentLeft();
    const boundTools = { runHerdr: tools.runHerdr.bind(tools), measureTerminal: tools.measureTerminal.bind(tools) };
    return { ...boundTools, source, herdr: source.herdr, run, pid: run.process.pid };
  }

  return {
    'terminal.watch': stream({
      summary: "An agent's screen, live and at its own size. It ends with an error when the agent leaves.",
      grant: 'read',
      input: terminal,
      output: frameSchema,
      async watch({ terminal_id }, emit, { signal }) {
        if (viewers >= limits.terminalViewers)
          throw new ClankieError('limit_exceeded', `${limits.terminalViewers} live terminals are open.`);
        viewers++;
        try {
          await followTerminal(() => findRun(terminal_id), emit, signal);
        } finally {
          viewers--;
        }
      },
    }),

    'terminal.type': change({
      summary: "Type text or one key into an agent's terminal, whatever it shows. Text with a line break is pasted.",
      grant: 'shell',
      input: z.union([terminal.extend({ text: z.string().min(1) }), terminal.extend({ key: z.enum(KEYS) })]),
      output: terminal,
      // A receipt keeps a hash of this, and the hashes of single letters would spell out a password.
      identify: (input) => ('text' in input ? { ...input, text: input.text.length } : input),
      async plan(input) {
        const strokes = 'key' in input ? { keys: [input.key] } : toStrokes(input.text.toWellFormed());
        const { source, run, pid } = await findRun(input.terminal_id);
        return {
          async perform() {
            const typed = await keyboardOf(source).typeByHand(run, pid, strokes);
            if (typed.result === 'refused') throw typed.error;
            if (typed.result === 'declined') throw agentLeft();
            if (typed.result === 'uncertain')
              throw new ClankieError('delivery_unknown', 'herdr did not say whether it typed that.');
            return { terminal_id: input.terminal_id };
          },
        };
      },
    }),
  };
}

function toStrokes(text: string): Keystrokes {
  if (Buffer.byteLength(text) > limits.terminalInputBytes)
    throw new ClankieError('limit_exceeded', `At most ${limits.terminalInputBytes} bytes can be typed in one go.`);
  return text.length > 1 && /[\r\n]/.test(text) ? { paste: text } : { raw: text };
}

const agentLeft = () => new ClankieError('target_not_found', 'That agent is no longer in its terminal.');
