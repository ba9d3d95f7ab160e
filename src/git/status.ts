import type { Git } from './git.ts';

// The fields of a changed file's line in the second format of `git status`.
const CHANGED = /^1 (..) \S+ \d+ (\d+) (\d+) \S+ (\S+) (.*)$/s;
const OTHER = /^(?:u (..)(?: \S+){8}|\?) (.*)$/s;
const PATHS_AT_ONCE = 500;

/** `code` is as in `git status --short`. `blob` is given if only the file's contents differ, and is what the index has. */
export type DirtyFile = { code: string; path: string; blob?: string };

export const pathsOf = (files: { path: string }[]): string[] => files.map(({ path }) => path);

export const listUntracked = (files: DirtyFile[]): string[] => pathsOf(files.filter(({ code }) => code === '??'));

export async function listDirty(git: Git): Promise<DirtyFile[]> {
  const lines = await git.list(['status', '--porcelain=v2', '-z', '-uall', '--no-renames', '--ignore-submodules=none']);
  return lines.flatMap((line) => {
    const [, states, indexMode, fileMode, blob, path] = CHANGED.exec(line) ?? [];
    if (states && path) {
      const isContents = states === '.M' && indexMode === fileMode && indexMode?.startsWith('100');
      return { code: states.replaceAll('.', ' '), path, ...(isContents && { blob }) };
    }
    const [, code = '??', other] = OTHER.exec(line) ?? [];
    return other ? { code, path: other } : [];
  });
}

/**
 * The files that hold exactly what was committed, and that Git calls changed all the same, because it would now convert
 * them. That is so when .gitattributes gave a file a line ending or a filter after its last commit.
 */
export async function listUnconverted(git: Git, entries: DirtyFile[]): Promise<string[]> {
  const changed = entries.filter(({ blob }) => blob);
  const found: string[] = [];
  for (let at = 0; at < changed.length; at += PATHS_AT_ONCE) {
    const some = changed.slice(at, at + PATHS_AT_ONCE);
    // A file that has just gone ends the list early, and the rest count as changed.
    const { output } = await git.try(['hash-object', '--no-filters', '--', ...pathsOf(some)]);
    const blobs = output.split('\n');
    found.push(...some.flatMap(({ path, blob }, index) => (blob === blobs[index] ? path : [])));
  }
  return found;
}

/** Git distrusts files that are as new as its index, and reads them again. This makes the index the newer. */
export async function trustIndex(git: Git): Promise<void> {
  const gitFolder = await git.findGitFolder();
  await git.runner.run('/', ['sh', '-c', 'sleep 1.1; touch "$1"', 'sh', `${gitFolder}/index`]);
}

/** Git refuses a merge that touches an unconverted file. Checking it out writes the same bytes, which Git then trusts. */
export async function refreshUnconverted(git: Git, among: string[]): Promise<void> {
  const wanted = new Set(among);
  const dirty = (await listDirty(git)).filter(({ path }) => wanted.has(path));
  const paths = await listUnconverted(git, dirty);
  if (paths.length === 0) return;
  await git.run(['checkout-index', '-f', '-u', '-z', '--stdin'], { input: paths.join('\0'), like: 'check' });
  await trustIndex(git);
}

/** Each tracked path, with the letter that `git ls-files -v` gives it. */
export async function listIndex(git: Git): Promise<{ tag: string; mode: string; id: string; path: string }[]> {
  return (await git.list(['ls-files', '-v', '-s', '-z'])).flatMap((line) => {
    const [, tag, mode, id, path] = /^(\S) (\d+) (\S+) \d\t(.*)$/s.exec(line) ?? [];
    return tag && mode && id && path ? { tag, mode, id, path } : [];
  });
}
