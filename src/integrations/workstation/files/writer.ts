import { lstatSync } from 'node:fs';
import { ClankieError, type ErrorCode } from '../../../core/errors.ts';
import type { Journal } from '../../../core/journal.ts';
import type { Log } from '../../../core/log.ts';
import type { ChangePlan } from '../../../core/operations.ts';
import type { Store } from '../../../core/store.ts';
import type { DirtyCache } from '../git/dirty-cache.ts';
import { followLinks } from '../roots/paths.ts';
import type { WriteGuard } from '../roots/write-guard.ts';
import { versionOf } from './open.ts';
import type { FileChange } from './snapshot.ts';
import { clearSwaps, explainFailure, planSwaps, type SwapPlan, swapBack, swapIn } from './swap.ts';
import type { WriteHistory } from './write-history.ts';

export type PlannedChanges<Result> = { changes: FileChange[]; result: Result };

/** Who asks, and which gates it has said to pass. */
export type WriteRequester = { caller: string; confirm_dirty: boolean; confirm_busy: boolean };

type Parts = {
  store: Store;
  journal: Journal;
  gates: WriteGuard;
  marks: WriteHistory;
  dirtiness: DirtyCache;
  log: Log;
};

const TRIES = 3;

/** The one way that a file is changed: past the gates, one request at a time, and wholly or not at all. */
export class FileWriter {
  readonly #parts: Parts;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** `draft` reads the files and says what is to become of them. It is asked again if they change meanwhile. */
  async plan<Result>(
    asker: WriteRequester,
    failure: ErrorCode,
    draft: () => Promise<PlannedChanges<Result>>,
  ): Promise<ChangePlan<Result>> {
    this.#parts.gates.requireWritable();
    const prepare = async () => {
      const drafted = await draft();
      const [refusal] = await this.findRefusals(asker, drafted.changes);
      if (refusal) throw refusal;
      return drafted;
    };
    let drafted = await this.#inTurn(prepare);
    const perform = async () => {
      for (let tries = 0; !drafted.changes.every(isCurrent); tries++) {
        if (tries === TRIES) throw new ClankieError(failure, 'Another program keeps changing the file.');
        drafted = await prepare();
      }
      this.#write(asker.caller, drafted.changes, failure);
      return drafted.result;
    };
    return { perform: () => this.#inTurn(perform) };
  }

  async findRefusals(
    { caller, confirm_busy, confirm_dirty }: WriteRequester,
    changes: FileChange[],
  ): Promise<ClankieError[]> {
    const { gates, marks } = this.#parts;
    const busy = confirm_busy ? undefined : await gates.findBusy(changes.map(({ spot }) => spot));
    const foreign = confirm_dirty ? undefined : await marks.findForeign(caller, changes);
    return [busy, foreign].filter((refusal) => refusal !== undefined);
  }

  /** Undoes a change that the service died in the middle of. */
  recover(): void {
    const { store } = this.#parts;
    for (const row of store.all<{ id: number; plan: string; is_done: number }>('SELECT * FROM file_swaps')) {
      this.#close(row.id, JSON.parse(row.plan), row.is_done ? clearSwaps : swapBack);
    }
  }

  // Nothing here waits, so no other request can come between the last look at the files and their change.
  #write(caller: string, changes: FileChange[], failure: ErrorCode): void {
    const { store, journal, marks, dirtiness } = this.#parts;
    for (const { spot } of changes) dirtiness.invalidate(spot);
    const plan = planSwaps(changes);
    const { id } = store.run('INSERT INTO file_swaps (plan) VALUES (?)', JSON.stringify(plan));
    try {
      swapIn(plan, changes);
      store.transaction(() => {
        store.run('UPDATE file_swaps SET is_done = 1 WHERE id = ?', id);
        marks.noteWritten(caller, changes);
        journal.append('files.changed', { caller, root: changes[0]?.spot.root, files: changes.length });
      });
    } catch (error) {
      if (this.#close(id, plan, swapBack)) throw new ClankieError(failure, explainFailure(plan, error));
      throw new ClankieError('delivery_unknown', `Some files may have changed: ${explainFailure(plan, error)}`);
    }
    this.#close(id, plan, clearSwaps);
  }

  /** What fails here is tried again at the next start. */
  #close(id: number, plan: SwapPlan, finish: (plan: SwapPlan) => void): boolean {
    const { store, log } = this.#parts;
    try {
      finish(plan);
      store.withoutFsync(() => store.run('DELETE FROM file_swaps WHERE id = ?', id));
      return true;
    } catch (error) {
      log.error({ err: error }, 'cannot tidy up after a change to files');
      return false;
    }
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#queue.then(work);
    this.#queue = turn.catch(() => {});
    return turn;
  }
}

function isCurrent({ spot: { real }, before }: FileChange): boolean {
  try {
    return followLinks(real) === real && versionOf(lstatSync(real)) === (before && versionOf(before.facts));
  } catch {
    return !before;
  }
}
