import { relative } from 'node:path';
import * as z from 'zod';
import { booleanColumn } from '../../../core/columns.ts';
import { ClankieError } from '../../../core/errors.ts';
import { now } from '../../../core/ids.ts';
import type { Store } from '../../../core/store.ts';
import type { ReadOnlyGit } from '../../../git/read-only.ts';
import { readStatus } from '../git/status.ts';
import { type FileChange, hashOf, versionOf } from './snapshot.ts';

const markSchema = z.object({ hash: z.string(), is_creator: booleanColumn, read_version: z.string().nullable() });

export type WriteHistory = ReturnType<typeof createWriteHistory>;

/** What each caller last wrote to each file, which tells its own changes from anybody else's. */
export function createWriteHistory(store: Store, git: ReadOnlyGit) {
  /** An error if a file has uncommitted changes by others, or has changed since the caller last wrote or read it. */
  async function findForeign(caller: string, changes: FileChange[]): Promise<ClankieError | undefined> {
    const suspects = changes.filter((change) => change.before && !findUnchanged(caller, change));
    const uncommitted = await findUncommitted(suspects);
    const files = suspects
      .filter(({ target, before }) => {
        const mark = find(caller, target.real);
        return uncommitted.has(target.real) || (mark && before && mark.read_version !== versionOf(before.facts));
      })
      .map(({ target }) => target.path);
    if (files.length === 0) return undefined;
    const subject = files.length === 1 ? `${files[0]} has` : `${files[0]} and ${files.length - 1} more have`;
    return new ClankieError('file_dirty_confirmation_required', `${subject} changes that you did not make.`, { files });
  }

  /** Whether the caller made the file, and nobody else has touched it. */
  function isAllOwn(caller: string, change: FileChange): boolean {
    return !!findUnchanged(caller, change)?.is_creator;
  }

  function noteWritten(caller: string, changes: FileChange[]): void {
    for (const change of changes) {
      const { target, before, after } = change;
      const isCreator = !before || isAllOwn(caller, change);
      if (!after) store.run('DELETE FROM file_marks WHERE caller = ? AND path = ?', caller, target.real);
      else {
        const sql = 'INSERT OR REPLACE INTO file_marks (caller, path, hash, is_creator, at) VALUES (?, ?, ?, ?, ?)';
        store.run(sql, caller, target.real, hashOf(after.bytes), Number(isCreator), now());
      }
    }
  }

  function noteRead(caller: string, real: string, version: string): void {
    const mark = find(caller, real);
    if (!mark || mark.read_version === version) return;
    const sql = 'UPDATE file_marks SET read_version = ? WHERE caller = ? AND path = ?';
    store.withoutFsync(() => store.run(sql, version, caller, real));
  }

  function prune(before: string): void {
    store.run('DELETE FROM file_marks WHERE at < ?', before);
  }

  function find(caller: string, real: string) {
    return store.row(markSchema, 'SELECT * FROM file_marks WHERE caller = ? AND path = ?', caller, real);
  }

  function findUnchanged(caller: string, { target, before }: FileChange) {
    const mark = find(caller, target.real);
    return before && mark?.hash === hashOf(before.bytes) ? mark : undefined;
  }

  async function findUncommitted(changes: FileChange[]): Promise<Set<string>> {
    const found = new Set<string>();
    for (const [project, group] of Map.groupBy(changes, ({ target }) => target.project)) {
      if (!project) continue;
      const paths = group.map(({ target }) => relative(project, target.real));
      const options = ['--untracked-files=all', '--no-renames'];
      await readStatus(git, { project, paths, options }, ({ path }) => void found.add(`${project}/${path}`));
    }
    return found;
  }

  return { findForeign, isAllOwn, noteWritten, noteRead, prune };
}
