import { realpathSync } from 'node:fs';
import { findElsewhere } from '../../agents/launching.ts';
import { isOfKind } from '../../census/process.ts';
import type { AgentRun } from '../../census/run.ts';
import type { Source } from '../../census/source.ts';
import type { Move, Task } from '../task.ts';
import { fail } from '../transitions.ts';

// With one of these, Git works on another checkout, wherever it is run.
const GIT_VARIABLES = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE'];

/** The worktree as a process in it reports it. On another machine, its links were followed when the task was added. */
export const realWorktreeOf = ({ machine, worktree }: Task): string =>
  machine ? worktree : realpathSync.native(worktree);

/** Fails the task if its agent would work outside its worktree. The pin is dropped, so that a resume starts a new agent. */
export async function checkFolder(run: AgentRun, source: Source, task: Task): Promise<Move | undefined> {
  const problem = await findProblem(run, source, task);
  if (!problem) return undefined;
  const advice = 'Look at your shell profile, any alias for it, and tasks.agentArgs.';
  return fail('never_started', `${task.kind} was told nothing, since ${problem}. ${advice}`, { pin: null });
}

async function findProblem({ process: agent, pane }: AgentRun, { herdr, runs }: Source, task: Task) {
  if (!agent) return undefined;
  const [{ kind }, worktree] = [task, realWorktreeOf(task)];
  // A wrapper can change folder after it was first seen, so this is asked afresh.
  const { processes } = await herdr.foreground(pane.paneId);
  for (const { pid, cwd, argv } of processes.filter((each) => each.pid === agent.pid || isOfKind(each, kind))) {
    if (cwd !== undefined && !`${cwd}/`.startsWith(`${worktree}/`)) return `it runs in ${cwd}, and not in its worktree`;
    const option = findElsewhere(kind, argv);
    if (option) return `${option} makes it work outside its worktree`;
    const [variable] = Object.keys((await runs.host.process(pid, GIT_VARIABLES))?.environment ?? {});
    if (variable) return `${variable} points its Git away from its worktree`;
  }
  return undefined;
}
