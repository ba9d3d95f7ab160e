import { listPaths } from '../../../git/paths.ts';
import { describeFailure, hasPassed } from '../../checks/check.ts';
import { recordGeneratedFiles, runSetup } from '../../checks/run-command.ts';
import { createWorktree } from '../../worktrees/create.ts';
import type { TaskEvent } from '../events.ts';
import { inheritLineage } from '../lineage.ts';
import type { WorkContext } from './context.ts';

export async function prepare({ read, find, worktree }: WorkContext): Promise<TaskEvent> {
  const conflicts = await createWorktree(worktree, inheritLineage(read(), find));
  if (!conflicts) return { type: 'worktree_ready' };
  return { type: 'dependency_failed', detail: `The tasks that it follows conflict in ${listPaths(conflicts)}.` };
}

export async function setUp(context: WorkContext): Promise<TaskEvent> {
  const failure = await ensureSetUp(context);
  return failure ? { type: 'setup_failed', detail: `The set-up command ${failure}.` } : { type: 'set_up' };
}

/** Runs the set-up, unless it has passed in this worktree already. Gives how it failed, if it did. */
export async function ensureSetUp({ read, worktree }: WorkContext): Promise<string | undefined> {
  await recordGeneratedFiles(worktree);
  const run = worktree.read().isSetUp ? undefined : await runSetup(worktree, read().config);
  if (run && !hasPassed(run)) return describeFailure(run);
  if (run) worktree.update({ isSetUp: true });
  return undefined;
}
