import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { describeLoginEvent, type LoginDialogue, type LoginKind } from '../control/setup.ts';
import { CALLER_VARIABLE } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import type { Places } from '../core/places.ts';
import { escapeControls } from '../core/text.ts';
import { Secrets } from '../settings/secrets.ts';
import { readStandardInput } from './input.ts';
import type { Printer } from './output.ts';

export function terminalDialogue(out: Printer): LoginDialogue {
  return {
    notify: (event) => out.note(describeLoginEvent(event)),
    prompt: (prompt) =>
      prompt.type === 'select'
        ? choose(prompt.message, prompt.options)
        : askLine(prompt.message, prompt.type === 'secret', prompt.signal),
  };
}

/** Answers each question with the next line of standard input, and takes the first choice of a menu. */
export async function pipedDialogue(out: Printer, kind: LoginKind): Promise<LoginDialogue> {
  const lines = kind === 'api_key' ? (await readStandardInput()).split('\n').map((line) => line.trim()) : [];
  return {
    notify: (event) => out.note(describeLoginEvent(event)),
    async prompt(prompt) {
      if (prompt.type === 'select') return prompt.options[0]?.id ?? '';
      const line = lines.shift();
      if (line) return line;
      const hint = 'Pipe the key in, or run this in a terminal.';
      throw new ClankieError('login_failed', `Standard input has no answer to: ${prompt.message}`, { hint });
    },
  };
}

export async function choose<Id>(question: string, options: readonly { id: Id; label: string }[]): Promise<Id> {
  const menu = options.map(({ label }, at) => `${String(at + 1).padStart(3)}. ${escapeControls(label)}\n`);
  process.stderr.write(menu.join(''));
  for (;;) {
    const answer = await askLine(question, false);
    const chosen = options[Number(answer) - 1] ?? options.find(({ id }) => id === answer);
    if (chosen) return chosen.id;
  }
}

export async function askLine(question: string, isSecret: boolean, signal?: AbortSignal): Promise<string> {
  const prompt = `${escapeControls(question).replace(/(?<![:?])$/, ':')} `;
  // For a secret, readline's echo is discarded.
  const output = isSecret ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const reader = createInterface({ input: process.stdin, output, terminal: true });
  if (isSecret) process.stderr.write(prompt);
  const closed = new Promise<undefined>((resolve) => reader.once('close', () => resolve(undefined)));
  const answer = await Promise.race([reader.question(prompt, { signal }).catch(() => undefined), closed]);
  reader.close();
  if (isSecret) process.stderr.write('\n');
  if (answer === undefined || (isSecret && !answer.trim())) throw new ClankieError('cancelled', 'Nothing was saved.');
  return answer.trim();
}

export function openSecrets(places: Places): Secrets {
  if (process.env[CALLER_VARIABLE])
    throw new ClankieError('forbidden', "The captain cannot change the owner's secrets.");
  return new Secrets(places);
}

/** In a terminal, asks each question without echo. Otherwise the answers are the lines of standard input. */
export async function readSecrets(...questions: [string, ...string[]]): Promise<[string, ...string[]]> {
  const answers = process.stdin.isTTY ? [] : (await readStandardInput()).trim().split('\n');
  if (process.stdin.isTTY) for (const question of questions) answers.push(await askLine(question, true));
  const [first, ...others] = answers.map((answer) => answer.trim());
  if (first && answers.length === questions.length) return [first, ...others];
  throw new ClankieError('invalid_input', `Standard input must hold a line for each of: ${questions.join('; ')}.`, {
    hint: 'Pipe that in, or run this in a terminal. Nothing was saved.',
  });
}
