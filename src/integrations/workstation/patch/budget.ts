import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';

/** Bounds the work of one patch. It blocks the event loop, and repeated lines make the search quadratic. */
export class PatchBudget {
  #lines = 0;
  #steps = 0;

  countLines(text: string): void {
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) this.#lines++;
    if (this.#lines <= limits.patchLines) return;
    const hint = 'Edit the file instead, or run a command.';
    throw new ClankieError('limit_exceeded', `The files of one patch may have ${limits.patchLines} lines in all.`, {
      hint,
    });
  }

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps <= limits.patchSteps) return;
    const hint = 'Give them line numbers, or send fewer at a time. Nothing was changed.';
    throw new ClankieError('limit_exceeded', 'It would take too long to find where the hunks go.', { hint });
  }
}
