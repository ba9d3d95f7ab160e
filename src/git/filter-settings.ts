import { readFileSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

const SIGNS = /\[\s*(filter|include)|worktreeconfig/i;

/** False if a repository's settings surely name no filter, which is usual and saves a run of Git. */
export function mayNameFilters(project: string): boolean {
  try {
    return SIGNS.test(readFileSync(join(findCommonFolder(project), 'config'), 'utf8'));
  } catch {
    return true;
  }
}

/** The `.git` of a worktree or a submodule is a file that says where its own folder is. */
function findCommonFolder(project: string): string {
  const read = (path: string) => readFileSync(path, 'utf8').replace(/[\r\n]+$/, '');
  // The system resolves `..`, as it does for Git, since a link may come before it.
  const follow = (from: string, path: string) => realpathSync.native(isAbsolute(path) ? path : `${from}/${path}`);
  const entry = join(project, '.git');
  const own = statSync(entry).isFile() ? follow(project, read(entry).replace(/^gitdir: /, '')) : entry;
  const pointer = join(own, 'commondir');
  return statSync(pointer, { throwIfNoEntry: false }) ? follow(own, read(pointer)) : own;
}
