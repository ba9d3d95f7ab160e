import { createHash } from 'node:crypto';
import { limits } from '../core/limits.ts';
import { pollUntil } from '../core/waiting.ts';
import { type ListedProcess, listProcesses, PANE_TAG_VARIABLE } from '../hosts/process-list.ts';
import type { Runner } from '../hosts/runner.ts';

type Owner = { worktree: string; kind: string };

/** A process that outlived its task's clean-up. */
export type Survivor = { pid: number; name: string };

/** The number that marks a task's processes. No two tasks on a computer have the same worktree. */
export const tagOf = ({ worktree }: Pick<Owner, 'worktree'>): string =>
  String(10 ** 15 + createHash('sha256').update(worktree).digest().readUIntBE(0, 6));

/** The variables for a task's pane, by which what its agent starts is known later. */
export const paneEnvironment = (task: Owner) => ({ [PANE_TAG_VARIABLE]: tagOf(task) });

/** Ends whatever the task's checks and set-ups left running. */
export async function endCommandProcesses(runner: Runner, task: Owner): Promise<void> {
  await endProcesses(runner, task, ({ taggedBy }) => taggedBy === 'command');
}

/**
 * Call once the task's pane is closed. Ends what is provably the task's alone, and gives what is left that it started or
 * may have started. A process of the agent's is spared if it may serve others too, as Codex's daemon and tmux do.
 */
export async function endTaskProcesses(runner: Runner, task: Owner): Promise<Survivor[]> {
  const isInside = ({ cwd }: ListedProcess) => `${cwd}/`.startsWith(`${task.worktree}/`);
  const isAgentProgram = ({ name }: ListedProcess) => new RegExp(`^\\.?${task.kind}(?![a-z])`, 'i').test(name);
  const isConfined = (each: ListedProcess, all: ListedProcess[]): boolean =>
    isInside(each) && all.every((child) => child.parent !== each.pid || isConfined(child, all));
  const left = await endProcesses(
    runner,
    task,
    (each, all) =>
      each.taggedBy === 'command' || (each.taggedBy === 'pane' && !isAgentProgram(each) && isConfined(each, all)),
  );
  // An untagged process with a terminal is the owner, looking at the worktree.
  const found = left.filter((each) => each.taggedBy || (isInside(each) && !each.hasTerminal));
  return found.map(({ pid, name }) => ({ pid, name }));
}

/** Asks the chosen processes to end, then kills them. They are listed anew for each signal. Gives the last list. */
async function endProcesses(
  runner: Runner,
  task: Owner,
  isChosen: (each: ListedProcess, all: ListedProcess[]) => boolean,
): Promise<ListedProcess[]> {
  let all: ListedProcess[] = [];
  let pids: string[] = [];
  async function haveEnded(): Promise<boolean> {
    all = await listProcesses(runner, tagOf(task));
    pids = all.filter((each) => isChosen(each, all)).map(({ pid }) => String(pid));
    return pids.length === 0;
  }
  await haveEnded();
  // The second kill is for what was forked during the first.
  for (const signal of ['TERM', 'KILL', 'KILL']) {
    if (pids.length === 0) break;
    await runner.run('/', ['/bin/sh', '-c', `kill -${signal} "$@"`, 'sh', ...pids]);
    await pollUntil(haveEnded, { timeoutMs: limits.killMilliseconds, everyMs: 100 });
  }
  return all;
}
