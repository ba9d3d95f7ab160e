import { CALLER_VARIABLE } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import type { Places } from '../core/places.ts';
import { Secrets } from '../settings/secrets.ts';
import { readStandardInput } from './input.ts';
import { askLine } from './questions.ts';

export function openSecrets(places: Places): Secrets {
  if (process.env[CALLER_VARIABLE])
    throw new ClankieError('forbidden', "The captain cannot change the owner's secrets.");
  return new Secrets(places);
}

/** Asks each question unseen in a terminal. Otherwise the answers are the lines of standard input. */
export async function readSecrets(questions: string[]): Promise<string[]> {
  if (process.stdin.isTTY) {
    const answers: string[] = [];
    for (const question of questions) answers.push(await askLine(question, true));
    return answers;
  }
  const lines = (await readStandardInput()).trim().split('\n');
  if (lines.length === questions.length && lines[0]) return lines.map((line) => line.trim());
  throw new ClankieError('invalid_input', `Standard input must hold a line for each of: ${questions.join('; ')}.`, {
    hint: 'Pipe that in, or run this in a terminal. Nothing was saved.',
  });
}
