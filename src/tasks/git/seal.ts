import { isDiskFull } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Host } from '../../hosts/host.ts';
import { listPaths, writeRefusal } from '../messages.ts';
import { accountOf, type Git, gitFailure, headOf } from './git.ts';
import { withOwnersHooks } from './hooks.ts';
import { describeNested } from './nested.ts';
import { keepUntouched, type Litter } from './stamps.ts';
import { type Entry, listDirty, listIndex, listUnconverted } from './status.ts';
import { listFilledPlaceholders, listSubmodules } from './submodules.ts';

const UNMERGED = /U|AA|DD/;
const FROM_INPUT = ['--pathspec-from-file=-', '--pathspec-file-nul'];
// A hook that formats files leaves them changed after the first commit.
const PASSES = 2;

export type Place = { git: Git; host: Host; branch: string; litter: Litter; setupFiles: string[] };

/** `commit` is undefined when the worktree is not on its branch. */
export type Survey = { commit: string | undefined; work: Entry[]; litter: Litter; unconverted: string[] };

/** What a worktree holds, beyond its branch's commit. */
export async function survey({ git, host, branch, litter }: Place): Promise<Survey> {
  const [head, entries] = await Promise.all([
    git.try(['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD', '--']),
    listDirty(git),
  ]);
  const [commit, name] = head.output.split('\n');
  const untracked = entries.flatMap(({ code, path }) => (code === '??' ? path : []));
  const kept = await keepUntouched(git, host, litter, untracked);
  const unconverted = await listUnconverted(git, entries);
  const skipped = new Set(unconverted);
  const work = entries.filter(({ code, path }) => !(code === '??' && Object.hasOwn(kept, path)) && !skipped.has(path));
  return { commit: name === headOf(branch) ? commit : undefined, work, litter: kept, unconverted };
}

/** Commits what was left uncommitted, so that the files are exactly a commit. `fault` is why they cannot be. */
export async function seal(
  place: Place,
  message: string,
): Promise<{ commit: string; isSweptUp: boolean } | { fault: string }> {
  const { git, branch } = place;
  await unhide(git);
  let isSweptUp = false;
  for (let pass = 0; ; pass++) {
    const { commit, work, litter, unconverted } = await survey(place);
    if (!commit) {
      return { fault: `The worktree is not on the branch ${branch}. Finish any rebase, and bring the work onto it.` };
    }
    const fault = await findFault(place, work);
    if (fault) return { fault };
    const isMerging = (await git.resolve('MERGE_HEAD')) !== undefined;
    const mistaken = await listTrackedSetupFiles(place, litter);
    if (work.length === 0 && mistaken.length === 0 && !isMerging) return { commit, isSweptUp };
    if (pass === PASSES)
      return { fault: `These could not be committed, or keep changing: ${listPaths(work.map(({ path }) => path))}.` };

    const refusal = await stage(git, work, [...Object.keys(litter), ...unconverted], mistaken);
    if (refusal) return { fault: writeRefusal('stage the changes', refusal) };
    const isSame = (await git.ask(['diff', '--cached', '--quiet', '--ignore-submodules=none'])) !== undefined;
    if (isSame && !isMerging) continue;
    const objection = await commitStaged(git, message);
    if (objection) return { fault: writeRefusal('commit the changes', objection) };
    isSweptUp = true;
  }
}

async function findFault({ git, host }: Place, work: Entry[]): Promise<string | undefined> {
  // Git lists a folder, rather than its files, only when it is a repository.
  const nested = work.flatMap(({ path }) => (path.endsWith('/') ? path : []));
  if (nested.length > 0) return describeNested(nested);
  const filled = await listFilledPlaceholders(git, host);
  if (filled.length > 0)
    return `The submodule ${listPaths(filled)} is not checked out, so no commit would hold the files there. Move them out of it.`;
  for (const { path, git: inside, isCheckedOut } of work.length > 0 ? await listSubmodules(git, host) : []) {
    if (isCheckedOut && work.some((each) => each.path === path) && (await listDirty(inside)).length > 0)
      return `The submodule ${listPaths([path])} has uncommitted changes, which no commit of this repository can hold. Move them out of it, or say that the submodule must change first.`;
  }
  const unmerged = work.flatMap(({ code, path }) => (UNMERGED.test(code) ? path : []));
  const marked =
    unmerged.length > 0 && (await git.ask(['--literal-pathspecs', 'grep', '-lz', '^<<<<<<< ', '--', ...unmerged]));
  if (marked) return `Conflict markers are left in ${listPaths([...new Set(marked.split('\0'))].filter(Boolean))}.`;
  return undefined;
}

/** What the set-up made, and the agent took along with `git add -A` without having touched it. */
async function listTrackedSetupFiles({ git, host, litter, setupFiles }: Place, untracked: Litter): Promise<string[]> {
  const missing = setupFiles.filter((path) => !Object.hasOwn(untracked, path));
  const untouched = await keepUntouched(git, host, litter, missing);
  if (Object.keys(untouched).length === 0) return [];
  return (await listIndex(git)).flatMap(({ path }) => (Object.hasOwn(untouched, path) ? path : []));
}

/** Gives Git's words if it refuses, as for `core.safecrlf` or a filter that fails. */
async function stage(git: Git, work: Entry[], except: string[], untrack: string[]): Promise<string | undefined> {
  const isSparse = (await git.ask(['config', '--bool', 'core.sparseCheckout'])) === 'true';
  const add = ['add', '-A', ...(isSparse ? ['--sparse'] : []), ...FROM_INPUT];
  const input = ['.', ...except.map((path) => `:(exclude,literal)${path}`)].join('\0');
  const result = await git.try(add, { input, like: 'check' });
  if (result.exitCode !== 0) return refusalOf(add, result);
  const each = (args: string[], paths: string[]) =>
    paths.length > 0 && git.run([...args, '-z', '--stdin'], { input: paths.join('\0'), like: 'check' });
  // Otherwise the check could run a new script that nobody who checks out the commit can.
  const fresh = work.flatMap(({ code, path }) => (code === '??' ? path : []));
  if ((await git.ask(['config', '--bool', 'core.fileMode'])) === 'false')
    await each(['-c', 'core.fileMode=true', 'update-index'], fresh);
  await each(['update-index', '--force-remove'], untrack);
  return undefined;
}

/** With the repository's hooks. Gives their words if one refuses. */
async function commitStaged(git: Git, input: string): Promise<string | undefined> {
  const commit = [...(await git.identity()), 'commit', '-q', '-F', '-'];
  const hooked = await withOwnersHooks(git);
  let result = await hooked.try(commit, { input });
  // A key that is locked holds up no task. Its commits are signed when it lands.
  if (result.exitCode !== 0 && /failed to write commit object|signingkey/i.test(result.problem))
    result = await hooked.try([...commit, '--no-gpg-sign'], { input });
  return result.exitCode === 0 ? undefined : refusalOf(commit, result);
}

/** Throws for what passes by itself, and so is not the agent's to mend. */
function refusalOf(...[args, result]: Parameters<typeof gitFailure>): string {
  const failure = gitFailure(args, result);
  if (isDiskFull(failure) || /\.lock': File exists/.test(result.problem)) throw failure;
  return accountOf(result, limits.outputCharacters / 2);
}

/** With these flags Git overlooks a changed file, so the check would see, and a clean-up destroy, what no commit holds. */
export async function unhide(git: Git): Promise<void> {
  const files = await listIndex(git);
  const flagged = (pattern: RegExp) => files.flatMap(({ tag, path }) => (pattern.test(tag) ? path : []));
  const clear = (flag: string, paths: string[]) =>
    paths.length > 0 && git.run(['update-index', flag, '-z', '--stdin'], { input: paths.join('\0') });
  await clear('--no-assume-unchanged', flagged(/[a-z]/));
  const skipped = flagged(/s/i);
  if (skipped.length > 0 && (await git.ask(['config', '--bool', 'core.sparseCheckout'])) !== 'true')
    await clear('--no-skip-worktree', skipped);
}
