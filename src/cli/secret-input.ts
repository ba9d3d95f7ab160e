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
