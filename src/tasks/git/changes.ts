import { limits } from '../../core/limits.ts';
import type { Git } from './git.ts';
import type { History } from './history.ts';

export const PLAIN_DIFF = [
  'diff',
  '--no-color',
  '--no-ext-diff',
  '--no-textconv',
  '--no-relative',
  '--ignore-submodules=none',
  '--submodule=short',
];

/** Lines are null for a binary file. */
type FileChange = { path: string; additions: number | null; deletions: number | null };

/** What landing a commit would change, counted since `from`. `count` is exact, though the list has a limit. */
export type Changes = { from: string; count: number; additions: number; deletions: number; files: FileChange[] };

export async function describeChanges(git: Git, { from }: History, commit: string): Promise<Changes> {
  const files = (await git.list([...PLAIN_DIFF, '--numstat', '--no-renames', '-z', from, commit, '--'])).map((line) => {
    const [added = '', deleted = '', ...path] = line.split('\t');
    const count = (text: string) => (text === '-' ? null : Number(text));
    return { path: path.join('\t'), additions: count(added), deletions: count(deleted) };
  });
  const total = (field: 'additions' | 'deletions') => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  const stat = { count: files.length, additions: total('additions'), deletions: total('deletions') };
  return { from, ...stat, files: files.slice(0, limits.taskFiles) };
}

/** The paths that differ over a range, such as `main...topic`. A rename is two. */
export const listChanged = (git: Git, range: string): Promise<string[]> =>
  git.list([...PLAIN_DIFF, '--name-only', '--no-renames', '-z', range, '--']);
