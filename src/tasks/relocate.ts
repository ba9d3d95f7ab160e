import { existsSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { newId } from '../core/ids.ts';
import type { Log } from '../core/log.ts';
import type { Places } from '../core/places.ts';
import type { Runner } from '../hosts/runner.ts';
import { Git } from './git/git.ts';
import type { Task } from './task.ts';
import type { Tasks } from './tasks.ts';
import { takeBack } from './transitions.ts';

/** An agent names its records after its real working folder, so this has no link in it. */
export const worktreesOf = (places: Places): string => join(realpathSync(places.state), basename(places.worktrees));

/**
 * For a restored task that had not started. The original may have started since, and starting under the same names
 * would destroy that worktree and reset that branch.
 */
export function renameUnstarted(task: Task): Task {
  const suffix = newId('', 2).replace('_', '-');
  return { ...task, branch: task.branch + suffix, worktree: task.worktree + suffix };
}

/**
 * Points tasks at this home's worktrees after a restore into another home, or after the home was moved. A worktree that
 * is still where it was holds the work, so its task stays with it.
 */
export async function relocateWorktrees(tasks: Tasks, places: Places, runner: Runner, log: Log): Promise<void> {
  const folder = worktreesOf(places);
  for (const { id, repo, worktree: old, start } of tasks.listElsewhere(folder)) {
    if (start && existsSync(old)) continue;
    const worktree = join(folder, basename(old));
    const hasMoved = existsSync(join(worktree, '.git'));
    if (start) {
      // Until Git forgets the old path, it takes the branch for checked out there.
      const args = hasMoved ? ['repair', worktree] : ['remove', old];
      const { exitCode, problem } = await new Git(runner, repo).try(['worktree', ...args]);
      if (exitCode !== 0) log.warn({ task_id: id, problem }, 'Git does not know the old worktree of a task');
    }
    // An agent finds its conversation by its folder, so in the new one it is briefed again.
    const forget = (task: Task): Task => ({ ...task, worktree, source: null });
    tasks.update(id, (task) => forget(task.ending?.reason === 'interrupted' ? takeBack(task) : task));
  }
}
