import { type AgentScreen, SCREEN_ROWS } from '../agents/kind.ts';
import type { AgentRun } from '../census/run.ts';
import type { CensusSource } from '../census/source.ts';
import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { sleep } from '../core/waiting.ts';
import type { Herdr, Pane, PaneProcess } from '../herdr/client.ts';
import { hadNoEffect } from '../herdr/socket.ts';
import { type HerdrTransport, inspectPane, SHELL_NAME, sendText } from '../herdr/transport.ts';

/** A pane as it is this instant. `screen` is undefined for a kind of agent that Clankie cannot read. */
export type PaneSnapshot = { pane: Pane; screen: AgentScreen | undefined };

export type Keystrokes = { paste: string } | { submit: string } | { keys: readonly string[] } | { raw: string };

/** `declined` (by the check before typing) and `refused` (by herdr) both mean that nothing was typed. */
type TypingResult = { result: 'typed' | 'declined' | 'uncertain' } | { result: 'refused'; error: ClankieError };

type ChooseKeys = (snapshot: PaneSnapshot) => Keystrokes | undefined;

// Keyed by run, and shared by all keyboards.
const lastTyping = new WeakMap<AgentRun, Promise<unknown>>();
/** When a prompt was pasted that has not had its Enter yet. */
const pastedAt = new WeakMap<AgentRun, number>();

export const keyboardOf = ({ herdr, remote }: CensusSource): Keyboard =>
  new Keyboard(herdr, () => remote?.link().epoch);

/** The only code that types into an agent's pane. It reads the pane just before, and types one thing at a time. */
export class Keyboard {
  readonly #herdr: Herdr;
  readonly #readEpoch: () => number | undefined;

  constructor(herdr: Herdr, readEpoch: () => number | undefined = () => undefined) {
    this.#herdr = herdr;
    this.#readEpoch = readEpoch;
  }

  /** Types what `decide` returns, provided that `pid` is still in the run's foreground. Never throws. */
  type(run: AgentRun, pid: number | undefined, decide: ChooseKeys): Promise<TypingResult> {
    return runExclusively(run, () =>
      this.#checkAndType(run, pid, (snapshot) => {
        const strokes = decide(snapshot);
        if (strokes && 'paste' in strokes) pastedAt.set(run, performance.now());
        else if (strokes) pastedAt.delete(run);
        return strokes;
      }),
    );
  }

  /** Sends the owner's keystrokes. They wait while a prompt is between its paste and its Enter, unless it is stuck. */
  async typeByHand(run: AgentRun, pid: number, strokes: Keystrokes): Promise<TypingResult> {
    const isMidPrompt = () => performance.now() - (pastedAt.get(run) ?? -Infinity) < limits.evidenceSeconds * 1000;
    for (;;) {
      const typed = await runExclusively(run, () =>
        isMidPrompt() ? undefined : this.#checkAndType(run, pid, () => strokes),
      );
      if (typed) return typed;
      await sleep(50);
    }
  }

  async #checkAndType(run: AgentRun, pid: number | undefined, decide: ChooseKeys): Promise<TypingResult> {
    let isTyping = false;
    try {
      const epoch = this.#readEpoch();
      const snapshot = await this.#takeSnapshot(run, pid);
      // Ids that were read over an earlier connection may be another pane's.
      const strokes = snapshot && epoch === this.#readEpoch() && decide(snapshot);
      if (!snapshot || !strokes) return { result: 'declined' };
      const { paneId } = snapshot.pane;
      isTyping = true;
      if ('paste' in strokes) await this.#herdr.paste(paneId, strokes.paste);
      else if ('submit' in strokes) await this.#herdr.prompt(paneId, strokes.submit);
      else if ('raw' in strokes) await this.#herdr.sendRaw(paneId, strokes.raw);
      else await this.#herdr.press(paneId, strokes.keys);
      return { result: 'typed' };
    } catch (error) {
      if (!(error instanceof ClankieError)) return { result: isTyping ? 'uncertain' : 'declined' };
      return !isTyping || hadNoEffect(error) ? { result: 'refused', error } : { result: 'uncertain' };
    }
  }

  async #takeSnapshot(run: AgentRun, pid: number | undefined): Promise<PaneSnapshot | undefined> {
    const pane = await this.#herdr.findAgent(run.pane.paneId);
    if (pane?.terminalId !== run.pane.terminalId) return undefined;
    const [{ processes }, ansi] = await Promise.all([
      this.#herdr.foreground(pane.paneId),
      run.kind && this.#herdr.readStyled(pane.paneId, SCREEN_ROWS),
    ]);
    if (!processes.some((process) => process.pid === pid)) return undefined;
    return { pane, screen: ansi === undefined ? undefined : run.kind?.readScreen(ansi) };
  }
}

/** Types into a pane with no agent, provided that it is still the same terminal and its shell is idle. */
export async function typeIntoShell(path: HerdrTransport, pane: { id: string; terminalId: string }, text: string) {
  const found = await inspectPane(path, pane.id);
  if (!found?.isIdleShell || found.details.terminal_id !== pane.terminalId) return false;
  await sendText(path, pane.id, text);
  return true;
}

/** The pane's shell, if nothing else is in the foreground. It may still be reading its profile. */
export async function findLoneShell(herdr: Herdr, paneId: string): Promise<PaneProcess | undefined> {
  const [shell, ...others] = (await herdr.foreground(paneId)).processes;
  return shell && others.length === 0 && SHELL_NAME.test(shell.name) ? shell : undefined;
}

/** Types into the shell of a pane that Clankie has just opened, unless a program is in the foreground. */
export async function typeIntoNewShell(herdr: Herdr, paneId: string, textFor: (shell: string) => string) {
  const shell = await findLoneShell(herdr, paneId);
  if (shell) await herdr.sendRaw(paneId, textFor(shell.name));
  return shell !== undefined;
}

function runExclusively<T>(run: AgentRun, work: () => T | Promise<T>): Promise<T> {
  const typing = Promise.resolve(lastTyping.get(run)).then(work);
  lastTyping.set(run, typing);
  return typing;
}
