import { ClankieError } from '../core/errors.ts';
import { requireBase } from './git/base.ts';
import { listChanged } from './git/changes.ts';
import type { Git } from './git/git.ts';
import { traceHistory } from './git/history.ts';
import { type Find, updateLineage } from './lineage.ts';
import { isGood, statusOf } from './status.ts';
import type { Task } from './task.ts';

const MOST_FILES = 50;

/** All that a landing would put on the base: the task's own work, and that of unlanded tasks that it follows. */
export type Cargo = {
  tasks: string[];
  /** The commit of each of those. Missing in older tasks. */
  commits?: Record<string, string>;
  fileCount: number;
  files: string[];
};

/** Throws if one of those tasks has been cancelled, its result no longer stands, or it has changed since. */
export async function weighCargo(repo: Git, given: Task, find: Find): Promise<Cargo> {
  const tip = await requireBase(repo, given.base);
  const task = updateLineage(given, find);
  const commit = task.commit ?? tip;
  const commits: Record<string, string> = {};
  for (const [id, versions] of Map.groupBy(task.builtOn, ({ id }) => id)) {
    const earlier = find(id);
    const taken: string[] = [];
    for (const version of versions) if (!(await repo.isAncestor(version.commit, tip))) taken.push(version.commit);
    if (!earlier?.commit || taken.length === 0) continue;
    if (!isGood(earlier)) {
      const message = `${task.id} is built on ${id}, which is ${statusOf(earlier).state}, and would land that work too.`;
      throw new ClankieError('task_not_ready', message, {
        hint: `Bring ${id} to an end first, or add the task anew without it.`,
      });
    }
    if (!(await isCurrent(repo, earlier.commit, taken, commit))) {
      const message = `${id} has changed since ${task.id} was built on it, so this would land its earlier version.`;
      throw new ClankieError('task_not_ready', message, {
        hint: `Land ${id} first. Landing ${task.id} then brings it up to date, and checks it again.`,
      });
    }
    commits[id] = earlier.commit;
  }
  const files = await listChanged(repo, `${(await traceHistory(repo, task, commit)).from}..${commit}`);
  return { tasks: Object.keys(commits), commits, fileCount: files.length, files: files.slice(0, MOST_FILES) };
}

/** Whether `commit` has an earlier task's `latest` commit, and took no version of it that has been discarded since. */
async function isCurrent(repo: Git, latest: string, taken: string[], commit: string): Promise<boolean> {
  if (!taken.includes(latest) && !(await repo.isAncestor(latest, commit))) return false;
  for (const version of taken)
    if (!(await repo.isAncestor(version, latest)) && !(await repo.isAncestor(latest, version))) return false;
  return true;
}
