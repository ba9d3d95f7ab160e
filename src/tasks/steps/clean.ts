import { limits } from '../../core/limits.ts';
import { measure, setAside } from '../attic.ts';
import { listChanged } from '../git/changes.ts';
import { type Git, headOf } from '../git/git.ts';
import { hasOwnCommits } from '../git/nested.ts';
import { listIgnored, survey } from '../git/seal.ts';
import { listPaths } from '../messages.ts';
import { endTaskProcesses } from '../processes.ts';
import { hasWorktree, type Site } from '../sites/site.ts';
import type { Task } from '../task.ts';
import { goTo } from '../transitions.ts';
import { closeOwnPane } from './own-pane.ts';
import type { TaskShell } from './shell.ts';
import { type Doing, type Fleet, placeOf } from './step.ts';

/** Closes the task's own pane, and removes its worktree and branch if no work would go with them. */
export function cleaningStep(shell: TaskShell, fleet: Fleet): Doing {
  return async (given, shift) => {
    fleet.courier.withdraw(given.promptId);
    const task = await shell.tidy(shift);
    const pane = await closeOwnPane(fleet, task, task.ending?.state === 'cancelled');
    const survivors = pane ? [] : await endTaskProcesses(shell.sites.of(task).runner, task);
    const why = pane?.why ?? (await clearSite(shell.sites.of(task), task));
    return goTo('settled', { survivors, cleanup: { isPaneClosed: !pane, isWorktreeRemoved: !why, why: why ?? null } });
  };
}

async function clearSite(site: Site, task: Task): Promise<string | undefined> {
  // What is kept on another machine is kept here too.
  await site.send();
  await site.fetch();
  const why = await removeWorktree(site, task);
  if (!why) await site.vacate();
  return why;
}

/** Gives why it is kept, if it is. */
async function removeWorktree(site: Site, task: Task): Promise<string | undefined> {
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
    const { commit, work, litter } = await survey(place);
    if (!commit) return `Its worktree is not on ${branch}.`;
    if (work.length > 0) return `These are uncommitted: ${listPaths(work.map(({ path }) => path))}.`;
    if (!isMerged && !(baseTip && (await isSquashed(repo, baseTip, commit))))
      return `${branch} has commits that are not in ${base}.`;
    // Git removes no worktree with submodules unless it is forced.
    if (await site.host.stat(`${task.gitFolder}/modules`)) force = ['-f'];
    if (force.length > 0 && (await hasOwnCommits(place))) return 'A submodule has commits that its remote lacks.';
    const strays = await listIgnored(place.git, task.ignored, Number.POSITIVE_INFINITY);
    const small = (await measure(site, task, strays)).filter(({ kilobytes }) => kilobytes <= limits.strayKilobytes);
    const paths = small.map(({ path }) => path);
    if (small.reduce((sum, { kilobytes }) => sum + kilobytes, 0) > limits.strayMegabytes * 1000)
      return `Its ignored files are over ${limits.strayMegabytes} MB, which is too much for the attic: ${listPaths(paths)}.`;
    await setAside(site, task, [...Object.keys(litter), ...paths]);
  }
  const removal = await repo.try(['worktree', 'remove', ...force, worktree]);
  if (isThere && removal.exitCode !== 0) return `Git keeps it: ${removal.problem}`;
  const isInUse = (await repo.listWorktrees()).some((each) => each.branch === headOf(branch));
  if (tip && isMerged && !isInUse) await repo.run(['update-ref', '-d', headOf(branch), tip]);
  return undefined;
}

/** Whether the base has every file that the commit changed, just as the commit has it. */
async function isSquashed(repo: Git, base: string, commit: string): Promise<boolean> {
  const differing = new Set(await listChanged(repo, `${base}..${commit}`));
  return !(await listChanged(repo, `${base}...${commit}`)).some((path) => differing.has(path));
}
