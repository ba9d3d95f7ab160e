import { hasExited, isBareShell, isOfKind, isSameProcess } from '../../census/process.ts';
import type { AgentRun } from '../../census/run.ts';
import { pollUntil } from '../../core/waiting.ts';
import { hasDraft } from '../../delivery/sight.ts';
import type { Herdr, Pane } from '../../herdr/client.ts';
import type { Task } from '../task.ts';
import { type Fleet, verifySession } from './step.ts';

const DYING_MS = 5000;

/** It names the task and the launch, so a workspace can be found again when its id was lost or has been reused. */
export const labelOf = ({ id, launches, title }: Task): string => `${launches > 1 ? `${id}.${launches}` : id} ${title}`;

/** The pane that was opened for this launch, though the answer may never have been stored. */
export async function findOpened(herdr: Herdr, task: Task): Promise<Pane | undefined> {
  const [mark] = labelOf(task).split(' ');
  const [workspace] = [...(await herdr.listWorkspaceLabels())].find(([, label]) => label.split(' ')[0] === mark) ?? [];
  return workspace ? (await herdr.listPanes(workspace))[0] : undefined;
}

/**
 * Closes the task's own pane, if it holds nothing but its shell or its own agent. Otherwise says what keeps it open.
 * `isOver` allows for an agent that is still working.
 */
export async function closeOwnPane(
  fleet: Fleet,
  task: Task,
  isOver: boolean,
): Promise<{ why: string; hasAgent: boolean } | undefined> {
  if (task.launches === 0) return undefined;
  const source = await verifySession(fleet, task);
  const { herdr, runs, address } = source;
  if (task.pane && task.pane.session !== address.session) {
    const hasAgent = task.pin !== null && !(await hasExited(runs.host, task.pin));
    return { why: `Its pane is in the herdr session "${task.pane.session}".`, hasAgent };
  }
  await runs.settle();
  const pane = (task.pin && runs.ofProcess(task.pin)?.pane) ?? (await findOwn(herdr, task));
  if (!pane) return undefined;
  const run = runs.inTerminal(pane.terminalId);
  await run?.inspect();
  if (run?.outage) throw run.outage;
  const { processes } = await herdr.foreground(pane.paneId);
  // herdr keeps the name of an agent that it has brought back, and drops it when the agent exits.
  const isNamed = run?.pane.name === task.id;
  const isNameless = !run?.pane.name && hasComeBack(task, pane);
  const isOwnAgent =
    isNamed || processes.some((each) => each.pid === task.pin?.pid || (isNameless && isOfKind(each, task.kind)));
  if (!processes.every(isBareShell)) {
    if (!isOwnAgent) return { why: `Something else is running in ${pane.paneId}.`, hasAgent: run !== undefined };
    if (run?.screen && hasDraft(run.screen, task.pin)) {
      if (isOver) await fleet.courier.interrupt(source, run);
      return { why: `There is a draft in ${pane.paneId}.`, hasAgent: true };
    }
    if (run && isWorking(run, task) && !isOver)
      return { why: `An agent is working in ${pane.paneId}.`, hasAgent: true };
  }
  await herdr.closePane(pane.paneId);
  const agent = run?.process;
  if (agent?.birth) await pollUntil(() => hasExited(runs.host, agent), { timeoutMs: DYING_MS });
  return undefined;
}

// The records of an agent that herdr has just brought back end in the middle of the turn that was cut off.
function isWorking({ verdict, process, screen, pane, ownStatus }: AgentRun, { pin }: Task): boolean {
  const isShown = screen?.busy || pane.status === 'working' || ownStatus === 'busy';
  return verdict?.status === 'working' && (isShown || (pin !== null && isSameProcess(pin, process)));
}

// herdr saves a name only after the launch, and late, so the conversation may be all that is left to know an agent by.
function hasComeBack({ pane: opened, pin, source }: Task, { terminalId, session }: Pane): boolean {
  if (!opened || terminalId === opened.terminalId) return false;
  return !pin || (session !== undefined && [pin.session, source?.path, source?.conversation].includes(session.value));
}

// After a restart of herdr the terminal is new, and the id may be a stranger's.
async function findOwn(herdr: Herdr, task: Task): Promise<Pane | undefined> {
  if (!task.pane) return findOpened(herdr, task);
  const pane = await herdr.findPane(task.pane.paneId);
  if (!pane || pane.terminalId === task.pane.terminalId) return pane;
  return (await findOpened(herdr, task))?.workspaceId === pane.workspaceId ? pane : undefined;
}
