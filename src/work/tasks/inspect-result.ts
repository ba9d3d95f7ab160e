import { describeChanges } from '../../git/changes.ts';
import { listPaths } from '../../git/paths.ts';
import { pathsOf } from '../../git/status.ts';
import { type AgentLocation, findAgent, findContinuation } from '../assignments/find-agent.ts';
import type { FleetAccess } from '../assignments/fleet-access.ts';
import { traceHistory } from '../worktrees/history.ts';
import { inspectWorktree } from '../worktrees/inspect.ts';
import { hasWorktree, type TaskHost } from '../worktrees/task-host.ts';
import type { TaskEvent } from './events.ts';
import { updateLineage, withCurrentLineage } from './lineage.ts';
import { dependsOnWorktree } from './status.ts';
import type { FindTask, Task } from './task.ts';

type Events = TaskEvent[];

/** What has happened to an ended task's agent or worktree since the task was stored. */
export async function inspectResult(task: Task, host: TaskHost, fleet: FleetAccess, find: FindTask): Promise<Events> {
  const { author } = task;
  const { identity } = author;
  const detail = dependsOnWorktree(task) && (await describeChange(task, host));
  // The census's last view of the agent will do, unless it decides who changed the worktree.
  const agent: AgentLocation = detail
    ? await findAgent(fleet, identity)
    : { run: identity ? fleet.census.runOf(identity) : undefined };
  // What looks like another turn is confirmed on a fresh view.
  const continued =
    findContinuation(fleet, author, agent) && findContinuation(fleet, author, await findAgent(fleet, identity));
  if (continued) return [continued];
  if (!detail) return dependsOnWorktree(task) ? recount(task, host, find).catch(() => []) : [];
  if (agent.obstacle === 'machine_unreachable' || task.ending?.reason === 'changed') return [];
  return [{ type: 'worktree_changed', detail }];
}

async function describeChange({ worktree, submission }: Task, host: TaskHost): Promise<string | undefined> {
  if (!(await hasWorktree(host))) return 'Its worktree is gone.';
  // A failed probe is not a change.
  const found = await inspectWorktree(host, worktree).catch(() => undefined);
  if (found && found.commit !== submission?.commit) return 'Its branch has moved.';
  return found?.work.length ? `These have changed since: ${listPaths(pathsOf(found.work))}.` : undefined;
}

/** What a task would land shrinks when the work of a dependency reaches the base. */
async function recount(task: Task, { ownerRepo }: TaskHost, find: FindTask): Promise<Events> {
  const { submission, worktree } = task;
  if (!submission || worktree.builtOn.length === 0) return [];
  const lineage = updateLineage(task, find);
  const { from } = await traceHistory(ownerRepo, withCurrentLineage(task, find), submission.commit);
  if (lineage.length === 0 && from === submission.changes.from) return [];
  return [...lineage, { type: 'recounted', changes: await describeChanges(ownerRepo, from, submission.commit) }];
}
