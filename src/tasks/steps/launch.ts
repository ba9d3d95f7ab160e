import { argsFor, findTrust } from '../../agents/launching.ts';
import { isBareShell } from '../../census/process.ts';
import { terminalOf } from '../../census/refs.ts';
import type { AgentRun } from '../../census/run.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { clipStart, inert } from '../../core/text.ts';
import { askUntil, sleep } from '../../core/waiting.ts';
import type { Herdr } from '../../herdr/client.ts';
import { paneEnvironment } from '../processes.ts';
import type { Move, Task } from '../task.ts';
import { fail, goTo } from '../transitions.ts';
import { findAgent } from './agent.ts';
import { closeOwnPane, findOpened, labelOf } from './own-pane.ts';
import { type Doing, type Fleet, findOverdue, holdFor, verifySession } from './step.ts';

const LOOK_MS = 250;
// A slow profile also shows as a bare shell, until the command is read.
const BARE_SHELL_MS = { beforeAgent: 15_000, afterAgent: 1000 };
// After a restart or an outage, what is found must last so long, however late it is by then.
const SECOND_LOOK_MS = 2000;

/** The steps that give a task a pane with a ready agent in it. */
export function launchingSteps(fleet: Fleet, startSeconds: () => number) {
  const { courier, decisions, stirred } = fleet;

  const finding_agent: Doing = async (task) => {
    const agent = await findAgent(fleet, task);
    if (!agent.gone) return goTo('telling');
    const kept = await closeOwnPane(fleet, task, false);
    if (kept?.hasAgent) return fail('replaced', `${kept.why} No second agent was started in its worktree.`);
    const isBriefed = task.isBriefed && task.source !== null;
    return goTo('opening', { launches: task.launches + 1, pane: null, pin: null, isBriefed });
  };

  const opening: Doing = async (task) => {
    const { herdr, address } = await verifySession(fleet, task);
    const { paneId, terminalId } =
      (await findOpened(herdr, task)) ??
      (await herdr.openWorkspace(task.worktree, labelOf(task), paneEnvironment(task)));
    return goTo('launching', { pane: { session: address.session, paneId, terminalId } });
  };

  const launching: Doing = async (task, { signal }) => {
    const { herdr } = await verifySession(fleet, task);
    const { id: name, kind, args, source, pane } = task;
    for (const giveUpAt = Date.now() + startSeconds() * 1000; pane && !signal.aborted; await sleep(LOOK_MS, signal)) {
      const lost = await findLoss(herdr, task);
      if (lost) return lost;
      try {
        if (!(await herdr.findAgent(pane.paneId)))
          await herdr.startAgent(pane.paneId, { name, kind, args: argsFor(kind, args, source) });
        return goTo('starting', { startingSince: Date.now() });
      } catch (error) {
        if (!(error instanceof ClankieError) || !error.details.herdr_code) throw error;
        if (error.details.herdr_code !== 'agent_pane_busy' || Date.now() > giveUpAt)
          return failWithScreen(herdr, task, error.message);
      }
    }
    return goTo('opening');
  };

  const starting: Doing = async (task, { signal, save }) => {
    const { herdr, runs, address } = await verifySession(fleet, task);
    const { paneId = '', terminalId = '' } = task.pane ?? {};
    const enteredAt = Date.now();
    const seen = { programAt: task.startingSince ?? enteredAt, agent: false };

    async function look(): Promise<Move | undefined> {
      const lost = await findLoss(herdr, task);
      if (lost) return lost;
      const run = runs.inTerminal(terminalId);
      await run?.inspect();
      if (run?.outage) throw run.outage;
      const dialog = decisions.about(terminalOf({ ...address, terminalId }));
      const trust = dialog && task.mayTrust ? findTrust(task.kind, dialog) : undefined;
      const hold = dialog && !trust ? ({ reason: 'dialog', about: dialog.id } as const) : null;
      const current = save((now) => timeStart(holdFor(hold)(now)));
      // It is looked at again in a moment, whatever comes of this.
      if (dialog && trust) await courier.answer(dialog, trust, 'settings').catch(() => {});
      if (!dialog && run && isReady(run)) return goTo('telling', { pin: await courier.pin(run.ref) });

      seen.agent ||= run?.process !== undefined;
      if (!(await herdr.foreground(paneId)).processes.every(isBareShell)) seen.programAt = Date.now();
      if (Date.now() - enteredAt < SECOND_LOOK_MS) return undefined;
      if (Date.now() - seen.programAt > BARE_SHELL_MS[seen.agent ? 'afterAgent' : 'beforeAgent']) {
        return failWithScreen(herdr, task, `${task.kind} exited before it was ready.`);
      }
      if (Date.now() - (current.startingSince ?? Date.now()) < startSeconds() * 1000) return findOverdue(current);
      return failWithScreen(herdr, task, `${task.kind} was not ready after ${startSeconds()} s.`);
    }
    return askUntil(look, { topic: stirred, everyMs: LOOK_MS * 2, signal });
  };

  return { finding_agent, opening, launching, starting };
}

/** The time is stored, or restarts that came often enough would keep a dead agent starting for ever. */
function timeStart(task: Task): Task {
  const startingSince = task.hold ? undefined : (task.startingSince ?? Date.now());
  return startingSince === task.startingSince ? task : { ...task, startingSince };
}

function isReady({ process, pane, kind, screen, verdict }: AgentRun): boolean {
  if (!process || pane.isLaunching) return false;
  // A draft holds the brief back, but the gate says so.
  return kind
    ? screen?.box === 'empty' || screen?.box === 'draft'
    : verdict?.status === 'idle' || verdict?.status === 'done';
}

async function findLoss(herdr: Herdr, { pane }: Task): Promise<Move | undefined> {
  const found = pane && (await herdr.findPane(pane.paneId));
  if (!found) return fail('never_started', 'Its pane was closed before the agent was ready.');
  return found.terminalId === pane.terminalId
    ? undefined
    : fail('interrupted', 'herdr restarted while the agent was starting.');
}

async function failWithScreen(herdr: Herdr, { pane }: Task, detail: string): Promise<Move> {
  const { text } = await herdr.readScreen(pane?.paneId ?? '');
  return fail('never_started', detail, { screen: clipStart(inert(text).trim(), limits.outputCharacters) });
}
