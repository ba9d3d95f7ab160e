import { lineEndOf } from '../files/encoding.ts';
import { PatchBudget } from './budget.ts';
import { locateHunks } from './locate.ts';
import type { Hunk } from './types.ts';

export function applyHunks(text: string, hunks: Hunk[], path: string, budget = new PatchBudget()): string {
  budget.countLines(text);
  const usualEnd = lineEndOf(text)?.end ?? '\n';
  const hasFinalNewline = text === '' || text.endsWith('\n');
  const whole = text === '' ? [] : (hasFinalNewline ? text : text + usualEnd).split(/(?<=\n)/);
  const placed = locateHunks(whole.map(withoutEnd), hunks, path, budget);

  const pieces: string[] = [];
  let at = 0;
  for (const { hunk, start } of placed) {
    pieces.push(whole.slice(at, start).join(''));
    at = start;
    for (const { sign, text, end = usualEnd } of hunk.lines) {
      if (sign === '+') pieces.push(text + end);
      else if (sign === ' ') pieces.push(whole[at++] as string);
      else at++;
    }
  }
  const result = pieces.join('') + whole.slice(at).join('');
  const request = hunks.findLast(({ endsInNewline }) => endsInNewline !== undefined)?.endsInNewline;
  return (request ?? hasFinalNewline) ? result : withoutEnd(result);
}

const withoutEnd = (line: string) => line.slice(0, line.endsWith('\r\n') ? -2 : line.endsWith('\n') ? -1 : undefined);
