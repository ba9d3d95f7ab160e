import * as z from 'zod';
import { limits } from '../core/limits.ts';
import type { Git } from './git.ts';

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
export const fileChangeSchema = z.object({
  path: z.string(),
  additions: z.int().nullable(),
  deletions: z.int().nullable(),
});

/** What a commit changes, counted since `from`. `count` is exact, though the list of files has a limit. */
export const changesSchema = z.object({
  from: z.string(),
  count: z.int(),
  additions: z.int(),
  deletions: z.int(),
  files: z.array(fileChangeSchema),
});

export type CommitChanges = z.infer<typeof changesSchema>;

export async function describeChanges(git: Git, from: string, commit: string): Promise<CommitChanges> {
  const files = (await git.list([...PLAIN_DIFF, '--numstat', '--no-renames', '-z', from, commit, '--'])).map((line) => {
    const [added, deleted, ...path] = line.split('\t');
    const count = (text?: string) => (text === '-' ? null : Number(text));
    return { path: path.join('\t'), additions: count(added), deletions: count(deleted) };
  });
  const total = (field: 'additions' | 'deletions') => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  const stat = { count: files.length, additions: total('additions'), deletions: total('deletions') };
  return { from, ...stat, files: files.slice(0, limits.taskFiles) };
}

/** The paths that differ over a range, such as `main...topic`. A rename is two. */
export const listChanged = (git: Git, range: string): Promise<string[]> =>
  git.list([...PLAIN_DIFF, '--name-only', '--no-renames', '-z', range, '--']);
