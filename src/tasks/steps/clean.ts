import { limits } from '../../core/limits.ts';
import { measure, setAside } from '../attic.ts';
import { listChanged } from '../git/changes.ts';
import { type Git, headOf } from '../git/git.ts';
import { hasOwnCommits } from '../git/nested.ts';
import { survey, unhide } from '../git/seal.ts';
import { listFilledPlaceholders } from '../git/submodules.ts';
import { canBeMadeAgain, listAddedTo, listStrays } from '../ignored.ts';
import { listPaths } from '../messages.ts';
import { endTaskProcesses } from '../processes.ts';
import { hasWorktree, type Site } from '../sites/site.ts';
import type { Task } from '../task.ts';
import { goTo } from '../transitions.ts';
import { closeOwnPane } from './own-pane.ts';
import type { TaskShell } from './shell.ts';
import { type Doing, type Fleet, placeOf, type Shift } from './step.ts';

/** Closes the task's own pane, and removes its worktree and branch if no work would go with them. */
export function cleaningStep(shell: TaskShell, fleet: Fleet): Doing {
  return async (given, shift) => {
    fleet.courier.withdraw(given.promptId);
    const task = await shell.tidy(shift);
    const pane = await closeOwnPane(fleet, task, task.ending?.state === 'cancelled');
    const survivors = pane ? [] : await endTaskProcesses(shell.sites.of(task).runner, task);
    const why = pane?.why ?? (await clearSite(shell.sites.of(task), task, shift));
    return goTo('settled', { survivors, cleanup: { isPaneClosed: !pane, isWorktreeRemoved: !why, why: why ?? null } });
  };
}

async function clearSite(site: Site, task: Task, shift: Shift): Promise<string | undefined> {
  // What is kept on another machine is kept here too.
  await site.send();
  await site.fetch();
  const why = await removeWorktree(site, task, shift);
  if (!why) await site.vacate();
  return why;
}

/** Gives why it is kept, if it is. */
async function removeWorktree(site: Site, task: Task, shift: Shift): Promise<string | undefined> {
  const { worktree, branch, base, start } = task;
  const { repo } = site;
  const tip = await repo.resolve(headOf(branch));
  const baseTip = await repo.resolve(headOf(base));
  // What it started from belongs to the base, or to the branches of the tasks that it follows.
  const isMerged = !tip || !start || tip === start || (baseTip && (await repo.isAncestor(tip, baseTip)));

  let force: string[] = [];
  const isThere = await hasWorktree(site, task);
  if (isThere) {
    const place = placeOf(site, task);
    await unhide(place.git);
    const { commit, work, litter, unconverted } = await survey(place);
    if (!commit) return `Its worktree is not on ${branch}.`;
    if (work.length > 0) return `These are uncommitted: ${listPaths(work.map(({ path }) => path))}.`;
    const filled = await listFilledPlaceholders(place.git, site.host);
    if (filled.length > 0) return `There are files in the submodule ${listPaths(filled)}, which is not checked out.`;
    // It may have landed as a copy, which was signed or replayed.
    const hasLanded = task.ending?.state === 'landed' && commit === task.commit;
    if (!isMerged && !hasLanded && !(baseTip && (await isSquashed(repo, baseTip, commit))))
      return `${branch} has commits that are not in ${base}.`;
    const hasModules = await site.host.stat(`${task.gitFolder}/modules`);
    if (hasModules && (await hasOwnCommits(place))) return 'A submodule has commits that its remote lacks.';
    // Git removes no worktree that has submodules, or files that it would convert, unless it is forced.
    if (hasModules || unconverted.length > 0) force = ['-f'];
    const why = await archiveLeftovers(site, task, Object.keys(litter), shift);
    if (why) return why;
  }
  const removal = await repo.try(['worktree', 'remove', ...force, worktree]);
  if (isThere && removal.exitCode !== 0) return `Git keeps it: ${removal.problem}`;
  const isInUse = (await repo.listWorktrees()).some((each) => each.branch === headOf(branch));
  if (tip && isMerged && !isInUse) await repo.run(['update-ref', '-d', headOf(branch), tip]);
  return undefined;
}

/** Moves what no commit holds to the attic, but for large folders that can be made again. Gives why not, if it cannot. */
async function archiveLeftovers(
  site: Site,
  task: Task,
  untracked: string[],
  shift: Shift,
): Promise<string | undefined> {
  const [archived, deleted]: [string[], string[]] = [[], []];
  let total = 0;
  const strays = await listStrays(site, task);
  const unreadable = [...strays, ...untracked].filter((path) => path.includes('\uFFFD'));
  if (unreadable.length > 0)
    return `These cannot be archived, since their names are not UTF-8: ${listPaths(unreadable)}.`;
  for (const { path, kilobytes } of await measure(site, task, strays)) {
    const isDeleted = kilobytes > limits.strayKilobytes && (await canBeMadeAgain(site, task, path));
    if (isDeleted) deleted.push(path);
    for (const kept of isDeleted
      ? await measure(site, task, await listAddedTo(site, task, path))
      : [{ path, kilobytes }]) {
      archived.push(kept.path);
      total += kept.kilobytes;
    }
  }
  if (total > limits.strayMegabytes * 1000)
    return `Its ignored files are over ${limits.strayMegabytes} MB, which is too much for the attic: ${listPaths(archived)}.`;
  archived.push(...untracked);
  const archive = (await setAside(site, task, archived)) ?? null;
  const cleared = { archive, archived: archived.slice(0, limits.taskFiles), deleted };
  // A second try finds nothing more to archive.
  if (archive || !task.cleared) shift.save((now) => ({ ...now, cleared }));
  return undefined;
}

/** Whether the base has every file that the commit changed, just as the commit has it. */
async function isSquashed(repo: Git, base: string, commit: string): Promise<boolean> {
  const differing = new Set(await listChanged(repo, `${base}..${commit}`));
  return !(await listChanged(repo, `${base}...${commit}`)).some((path) => differing.has(path));
}
