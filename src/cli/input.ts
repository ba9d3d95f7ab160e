import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Invocation } from './command.ts';

/** The words joined, or all of standard input if the only word is `-`. */
export async function readText(words: string[]): Promise<string> {
  return words.length === 1 && words[0] === '-' ? readStandardInput() : words.join(' ');
}

export async function readStandardInput(): Promise<string> {
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk;
    if (text.length > limits.messageCharacters + 3) {
      throw new ClankieError('limit_exceeded', `The input is longer than ${limits.messageCharacters} characters.`);
    }
  }
  return text.replace(/^\ufeff/, '').replace(/\r?\n$/, '');
}

/** Starts the `--timeout` clock, and returns a function that gives the seconds left. */
export function startTimeout({ option }: Invocation, usualSeconds: number): () => number {
  const seconds = Number(option('timeout') ?? usualSeconds);
  if (!(seconds > 0))
    throw new ClankieError('usage', `--timeout takes a number of seconds, not "${option('timeout')}".`);
  const deadline = performance.now() + seconds * 1000;
  return () => Math.max((deadline - performance.now()) / 1000, 0.001);
}
