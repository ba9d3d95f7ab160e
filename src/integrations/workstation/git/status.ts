import type { ReadOnlyGit } from '../../../git/read-only.ts';

/** `code` is Git's two letters, or `##` for the branch. Paths are from the top of the project. */
type PorcelainEntry = { code: string; path: string; from?: string };

type Query = { project: string; paths: string[]; options?: string[]; signal?: AbortSignal };

export function readStatus(git: ReadOnlyGit, query: Query, each: (entry: PorcelainEntry) => unknown): Promise<void> {
  const { project, paths, options = [], signal } = query;
  // Looking inside a submodule would run Git there, with that repository's filters.
  const always = ['--porcelain=v1', '-z', '--ignore-submodules=dirty', '--untracked-files=normal'];
  let renamed: PorcelainEntry | undefined;
  return git.records({ project, args: ['status', ...always, ...options, '--', ...paths], signal }, (record) => {
    const entry = renamed ? { ...renamed, from: record } : { code: record.slice(0, 2), path: record.slice(3) };
    renamed = !renamed && /[RC]/.test(entry.code) ? entry : undefined;
    return !renamed && each(entry);
  });
}
