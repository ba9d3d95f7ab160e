import { relative } from 'node:path';
import * as z from 'zod';
import { booleanColumn } from '../../../core/columns.ts';
import { ClankieError } from '../../../core/errors.ts';
import { now } from '../../../core/ids.ts';
import type { Store } from '../../../core/store.ts';
import type { ReadOnlyGit } from '../../../git/read-only.ts';
import { readStatus } from '../git/status.ts';
import { versionOf } from './open.ts';
import { type FileChange, hashOf } from './snapshot.ts';

const markSchema = z.object({ hash: z.string(), is_creator: booleanColumn, read_version: z.string().nullable() });

/** What each caller last wrote to each file, which tells its own changes from anybody else's. */
export class WriteHistory {
  readonly #store: Store;
  readonly #git: ReadOnlyGit;

  constructor(store: Store, git: ReadOnlyGit) {
    this.#store = store;
    this.#git = git;
  }

  /** An error if a file has uncommitted changes by others, or has changed since the caller last wrote or read it. */
  async findForeign(caller: string, changes: FileChange[]): Promise<ClankieError | undefined> {
    const suspects = changes.filter((change) => change.before && !this.#findUnchanged(caller, change));
    const uncommitted = await this.#findUncommitted(suspects);
    const files = suspects
      .filter(({ target, before }) => {
        const mark = this.#find(caller, target.real);
        return uncommitted.has(target.real) || (mark && before && mark.read_version !== versionOf(before.facts));
      })
      .map(({ target }) => target.path);
    if (files.length === 0) return undefined;
    const subject = files.length === 1 ? `${files[0]} has` : `${files[0]} and ${files.length - 1} more have`;
    return new ClankieError('file_dirty_confirmation_required', `${subject} changes that you did not make.`, { files });
  }

  /** Whether the caller made the file, and nobody else has touched it. */
  isAllOwn(caller: string, change: FileChange): boolean {
    return !!this.#findUnchanged(caller, change)?.is_creator;
  }

  noteWritten(caller: string, changes: FileChange[]): void {
    for (const change of changes) {
      const { target, before, after } = change;
      const isCreator = !before || this.isAllOwn(caller, change);
      if (!after) this.#store.run('DELETE FROM file_marks WHERE caller = ? AND path = ?', caller, target.real);
      else {
        const sql = 'INSERT OR REPLACE INTO file_marks (caller, path, hash, is_creator, at) VALUES (?, ?, ?, ?, ?)';
        this.#store.run(sql, caller, target.real, hashOf(after.bytes), Number(isCreator), now());
      }
    }
  }

  noteRead(caller: string, real: string, version: string): void {
    const mark = this.#find(caller, real);
    if (!mark || mark.read_version === version) return;
    const sql = 'UPDATE file_marks SET read_version = ? WHERE caller = ? AND path = ?';
    this.#store.withoutFsync(() => this.#store.run(sql, version, caller, real));
  }

  prune(before: string): void {
    this.#store.run('DELETE FROM file_marks WHERE at < ?', before);
  }

  #find(caller: string, real: string) {
    return this.#store.row(markSchema, 'SELECT * FROM file_marks WHERE caller = ? AND path = ?', caller, real);
  }

  #findUnchanged(caller: string, { target, before }: FileChange) {
    const mark = this.#find(caller, target.real);
    return before && mark?.hash === hashOf(before.bytes) ? mark : undefined;
  }

  async #findUncommitted(changes: FileChange[]): Promise<Set<string>> {
    const found = new Set<string>();
    for (const [project, group] of Map.groupBy(changes, ({ target }) => target.project)) {
      if (!project) continue;
      const paths = group.map(({ target }) => relative(project, target.real));
      const options = ['--untracked-files=all', '--no-renames'];
      await readStatus(this.#git, { project, paths, options }, ({ path }) => void found.add(`${project}/${path}`));
    }
    return found;
  }
}
