import type { Census } from '../../census/census.ts';
import type { Source } from '../../census/source.ts';
import type { Topic } from '../../core/topic.ts';
import type { Courier } from '../../delivery/courier.ts';
import type { Decisions } from '../../delivery/decisions.ts';
import { Git } from '../git/git.ts';
import type { Place } from '../git/seal.ts';
import type { Find } from '../lineage.ts';
import type { Site } from '../sites/site.ts';
import { dueAt } from '../status.ts';
import type { Move, Task } from '../task.ts';
import { fail } from '../transitions.ts';

/** The signal aborts when a command overrules the step, or the service stops. `read` and `save` then throw. */
export type Shift = {
  signal: AbortSignal;
  read(): Task;
  save(move: Move): Task;
  find: Find;
  saveOther(id: string, move: Move): void;
};

/** Does one step, and gives how the task goes on. It gives nothing only if its signal has aborted. */
export type Doing = (task: Task, shift: Shift) => Promise<Move | undefined>;

/** The way to the agents. `stirred` fires when a prompt, a decision or the census has changed. */
export type Fleet = { census: Census; courier: Courier; decisions: Decisions; stirred: Topic };

export const placeOf = ({ runner, host }: Site, { worktree, branch, litter, setupFiles }: Task): Place => ({
  git: new Git(runner, worktree),
  host,
  branch,
  litter,
  setupFiles,
});

/** The herdr session that the task's agent belongs in, after a new look at it. Throws if it cannot be seen. */
export const verifySession = async ({ census }: Pick<Fleet, 'census'>, { machine }: Task): Promise<Source> =>
  census.requireStation(machine?.id).verify();

export function findOverdue(task: Task): Move | undefined {
  if (Date.now() < (dueAt(task) ?? Number.POSITIVE_INFINITY)) return undefined;
  return fail('deadline', 'Its time is up. The agent has not been stopped.');
}

export const holdFor =
  (hold: Task['hold']): Move =>
  (task) =>
    task.hold?.about === hold?.about && task.hold?.reason === hold?.reason ? task : { ...task, hold };
