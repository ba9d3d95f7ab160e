import { posix } from 'node:path';
import { limits } from '../../core/limits.ts';
import type { Host } from '../../hosts/host.ts';
import { listPaths } from '../messages.ts';
import { type Git, headOf } from './git.ts';
import { describeNested } from './nested.ts';

const UNMERGED = /U|AA|DD/;

/** Untracked files that the set-up or the check made, each with its size and time. Touched again, it is work. */
export type Litter = Record<string, string>;

export type Place = { git: Git; host: Host; branch: string; litter: Litter };
export type Entry = { code: string; path: string };

/** `commit` is undefined when the worktree is not on its branch. */
export type Survey = { commit: string | undefined; work: Entry[]; litter: Litter };

/** What a worktree holds, beyond its branch's commit. */
export async function survey({ git, host, branch, litter }: Place): Promise<Survey> {
  const [head, entries] = await Promise.all([
    git.try(['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD']),
    listDirty(git),
  ]);
  const [commit, name] = head.output.split('\n');
  const stamps = await stamp(
    host,
    git.folder,
    entries.filter(({ code, path }) => code === '??' && Object.hasOwn(litter, path)),
  );
  const kept = Object.fromEntries(Object.entries(stamps).filter(([path, mark]) => litter[path] === mark));
  const work = entries.filter(({ path }) => !Object.hasOwn(kept, path));
  return { commit: name === headOf(branch) ? commit : undefined, work, litter: kept };
}

export async function listDirty(git: Git): Promise<Entry[]> {
  const lines = await git.list(['status', '--porcelain', '-z', '-uall', '--no-renames', '--ignore-submodules=none']);
  return lines.map((line) => ({ code: line.slice(0, 2), path: line.slice(3) }));
}

/** Of the first `most`, which by default is as many as a task remembers. */
export async function listIgnored(git: Git, except: string[], most: number = limits.litterFiles): Promise<string[]> {
  const known = new Set(except);
  const paths = await git.list(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  // A folder that holds nothing but an ignored one is listed as well as that.
  return paths
    .filter((path, at) => !(path.endsWith('/') && paths[at + 1]?.startsWith(path)))
    .slice(0, most)
    .filter((path) => !known.has(path));
}

export async function stamp(host: Host, folder: string, entries: Entry[]): Promise<Litter> {
  const stamps = entries.map(async ({ path }) => {
    const facts = await host.stat(posix.join(folder, path));
    return [path, `${facts?.size} ${facts?.modifiedAt}`];
  });
  return Object.fromEntries(await Promise.all(stamps));
}

/** Commits what was left uncommitted, so that the files are exactly a commit. `fault` is why they cannot be. */
export async function seal(
  place: Place,
  message: string,
): Promise<{ commit: string; isSweptUp: boolean } | { fault: string }> {
  const { git, branch } = place;
  await unhide(git);
  const before = await survey(place);
  if (!before.commit) {
    return { fault: `The worktree is not on the branch ${branch}. Finish any rebase, and bring the work onto it.` };
  }
  // Git lists a folder, rather than its files, only when it is a repository.
  const nested = before.work.flatMap(({ path }) => (path.endsWith('/') ? path : []));
  if (nested.length > 0) return { fault: describeNested(nested) };
  const unmerged = before.work.flatMap(({ code, path }) => (UNMERGED.test(code) ? path : []));
  const marked =
    unmerged.length > 0 && (await git.ask(['--literal-pathspecs', 'grep', '-lz', '^<<<<<<< ', '--', ...unmerged]));
  if (marked)
    return { fault: `Conflict markers are left in ${listPaths([...new Set(marked.split('\0'))].filter(Boolean))}.` };

  const isMerging = (await git.resolve('MERGE_HEAD')) !== undefined;
  if (before.work.length === 0 && !isMerging) return { commit: before.commit, isSweptUp: false };
  const input = ['.', ...Object.keys(before.litter).map((path) => `:(exclude,literal)${path}`)].join('\0');
  await git.run(['add', '-A', '--pathspec-from-file=-', '--pathspec-file-nul'], { input });
  const isSweptUp = isMerging || (await git.ask(['diff', '--cached', '--quiet'])) === undefined;
  if (isSweptUp) await git.run([...(await git.identity()), 'commit', '-q', '-F', '-'], { input: message });

  const { commit, work } = await survey(place);
  if (commit && work.length === 0) return { commit, isSweptUp };
  return { fault: `These could not be committed, or keep changing: ${listPaths(work.map(({ path }) => path))}.` };
}

// With these flags Git overlooks a changed file, so the check would see what the commit does not hold.
async function unhide(git: Git): Promise<void> {
  const files = await git.list(['ls-files', '-v', '-z']);
  const flagged = (tag: RegExp) => files.flatMap((line) => (tag.test(line) ? line.slice(2) : []));
  const clear = (flag: string, paths: string[]) =>
    paths.length > 0 && git.run(['update-index', flag, '-z', '--stdin'], { input: paths.join('\0') });
  await clear('--no-assume-unchanged', flagged(/^[a-z]/));
  const skipped = flagged(/^s/i);
  if (skipped.length > 0 && (await git.ask(['config', '--bool', 'core.sparseCheckout'])) !== 'true')
    await clear('--no-skip-worktree', skipped);
}
