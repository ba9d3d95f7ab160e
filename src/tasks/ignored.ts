import { posix } from 'node:path';
import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { oneLine } from '../core/text.ts';
import type { Git } from './git/git.ts';
import { listAllSubmodules } from './git/submodules.ts';
import type { Site } from './sites/site.ts';
import type { Task } from './task.ts';

const DEPENDENCIES =
  /(^|\/)(node_modules|__pycache__|\.(pnpm-store|tox|nox|gradle|terraform|next|nuxt|turbo|parcel-cache))\/$/;
// Python puts the first in a virtual environment. The second is how Cargo, pytest and others mark a cache.
const CACHE_MARKS = ['pyvenv.cfg', 'CACHEDIR.TAG'];
const PYTHON_FOLDERS = ['bin', 'lib', 'lib64', 'include', 'share', 'etc'];

/** A worktree's ignored files and folders, those in its submodules included. */
export async function listIgnored(site: Site, { worktree }: Task): Promise<string[]> {
  const git = site.repo.at(worktree);
  const all = await listIgnoredIn(git);
  for (const { path, git: inside, isCheckedOut } of await listAllSubmodules(git, site.host))
    if (isCheckedOut) all.push(...(await listIgnoredIn(inside)).map((each) => `${path}/${each}`));
  return all;
}

/** Call when the set-up or the check has ended. Gives the ignored paths that running them again would bring back. */
export async function recordIgnored(site: Site, task: Task): Promise<string[]> {
  // A list that was cut cannot tell the command's files from the agent's, so all are kept.
  if (task.strays.length >= limits.litterFiles) return [];
  const strays = new Set(task.strays);
  const ignored = (await listIgnored(site, task)).filter((path) => !strays.has(path));
  await site.runner.run('/', ['touch', markOf(task)]);
  return ignored.slice(0, limits.litterFiles);
}

/** The ignored paths that may hold somebody's work: no set-up or check made them, or they were written to since. */
export async function listStrays(site: Site, task: Task): Promise<string[]> {
  const all = await listIgnored(site, task);
  const known = new Set(task.ignored);
  const made = all.filter((path) => known.has(path));
  if (made.length === 0) return all;
  // Older tasks have no mark, and this file is as old as the worktree.
  const mark = (await site.host.stat(markOf(task))) ? markOf(task) : `${task.gitFolder}/commondir`;
  // Folders count too: the files in one that was moved here keep their times.
  const script = 'mark=$1; shift; find "$@" -cnewer "$mark" -print0; [ $? -le 1 ]';
  const input = made.map((path) => `./${path.replace(/\/$/, '')}\0`).join('');
  const { exitCode, output, problem, isCut } = await site.runner.run(
    task.worktree,
    ['xargs', '-0', 'sh', '-c', script, 'sh', mark],
    { input },
  );
  if (isCut) return all;
  if (exitCode !== 0) throw new ClankieError('program_failed', `find failed: ${oneLine(problem, 400)}`);
  for (const path of output.split('\0').map((each) => each.slice(2))) {
    known.delete(path);
    known.delete(`${path}/`);
    for (const { index } of path.matchAll(/\//g)) known.delete(path.slice(0, index + 1));
  }
  return all.filter((path) => !known.has(path));
}

/** Whether an ignored folder is one that a package manager or a build fills. */
export async function canBeMadeAgain({ host }: Site, { worktree }: Task, path: string): Promise<boolean> {
  if (DEPENDENCIES.test(path)) return true;
  for (const mark of path.endsWith('/') ? CACHE_MARKS : [])
    if (await host.stat(posix.join(worktree, path, mark))) return true;
  return false;
}

/** What somebody may have put directly in such a folder: any plain file, and in a Python environment any other folder. */
export async function listAddedTo(site: Site, { worktree }: Task, folder: string): Promise<string[]> {
  const isPython = await site.host.stat(posix.join(worktree, folder, 'pyvenv.cfg'));
  const usual = ['.*', ...CACHE_MARKS, ...(isPython ? PYTHON_FOLDERS : [])].flatMap((name) => ['!', '-name', name]);
  const find = ['find', `./${folder.slice(0, -1)}`, '-mindepth', '1', '-maxdepth', '1', ...usual];
  const { exitCode, output, problem } = await site.runner.run(worktree, [
    ...find,
    ...(isPython ? [] : ['-type', 'f']),
    '-print0',
  ]);
  if (exitCode !== 0) throw new ClankieError('program_failed', `find failed: ${oneLine(problem, 400)}`);
  return output.split('\0').flatMap((path) => path.slice(2) || []);
}

async function listIgnoredIn(git: Git): Promise<string[]> {
  const paths = await git.list(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  // A folder that holds nothing but an ignored one is listed as well as that.
  return paths.filter((path, at) => !(path.endsWith('/') && paths[at + 1]?.startsWith(path)));
}

const markOf = ({ gitFolder }: Task): string => `${gitFolder}/clankie-command-ended`;
