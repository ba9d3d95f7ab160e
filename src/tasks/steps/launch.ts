import { findTrust, variablesFor } from '../../agents/launching.ts';
import { isBareShell } from '../../census/process.ts';
import { terminalOf } from '../../census/refs.ts';
import type { AgentRun } from '../../census/run.ts';
import type { Source } from '../../census/source.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { clipStart, inert } from '../../core/text.ts';
import { askUntil } from '../../core/topic.ts';
import { sleep } from '../../core/waiting.ts';
import { probeBox } from '../../delivery/box-probe.ts';
import { findLoneShell, keyboardOf } from '../../delivery/keyboard.ts';
import { prepareShell } from '../../delivery/new-shell.ts';
import { type OwnBox, PLAIN_BOX } from '../../delivery/prompt.ts';
import type { Herdr } from '../../herdr/client.ts';
import { tagPaneShell } from '../../hosts/process-list.ts';
import { paneEnvironment, tagOf } from '../processes.ts';
import type { Sites } from '../sites/sites.ts';
import type { Move, Task } from '../task.ts';
import { fail, goTo } from '../transitions.ts';
import { findAgent } from './agent.ts';
import { checkFolder, realWorktreeOf } from './agent-folder.ts';
import { findLaunchArgs, refusesAddedArgs } from './launch-args.ts';
import { closeOwnPane, findOpened, labelOf } from './own-pane.ts';
import { type Doing, type Fleet, findOverdue, holdFor, verifySession } from './step.ts';

const LOOK_MS = 250;
// A shell function in the agent's name also shows as a bare shell, until it starts the program.
const BARE_SHELL_MS = { beforeAgent: 15_000, afterAgent: 1000 };
// After a restart or an outage, what is found must last so long, however late it is by then.
const SECOND_LOOK_MS = 2000;

/** The steps that give a task a pane with a ready agent in it. */
export function launchingSteps(fleet: Fleet, startSeconds: () => number, sites: Sites) {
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
    const { id: name, kind, pane } = task;
    const wanted = { folder: realWorktreeOf(task), variables: variablesFor(kind) };
    const args = await findLaunchArgs(task, sites.of(task).runner, signal);
    let isPrepared = false;
    for (const giveUpAt = Date.now() + startSeconds() * 1000; pane && !signal.aborted; await sleep(LOOK_MS, signal)) {
      const lost = await findLoss(herdr, task);
      if (lost) return lost;
      try {
        if (await herdr.findAgent(pane.paneId)) return goTo('starting', { startingSince: Date.now() });
        const problem = isPrepared ? undefined : await prepareShell(herdr, pane.paneId, wanted, { giveUpAt, signal });
        if (problem) return (await findLoss(herdr, task)) ?? (await failWithScreen(herdr, task, problem));
        const shell = isPrepared ? undefined : await findLoneShell(herdr, pane.paneId);
        if (shell) await tagPaneShell(sites.of(task).runner, shell.pid, tagOf(task));
        isPrepared = true;
        signal.throwIfAborted();
        await herdr.startAgent(pane.paneId, { name, kind, args });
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
    const source = await verifySession(fleet, task);
    const { herdr, runs, address } = source;
    const { paneId = '', terminalId = '' } = task.pane ?? {};
    const enteredAt = Date.now();
    const seen = { programAt: task.startingSince ?? enteredAt, agent: false };

    async function look(): Promise<Move | undefined> {
      const lost = await findLoss(herdr, task);
      if (lost) return lost;
      const run = runs.inTerminal(terminalId);
      await run?.inspect();
      if (run?.outage) throw run.outage;
      const misplaced = run && (await checkFolder(run, source, task));
      if (misplaced) return misplaced;
      const dialog = decisions.about(terminalOf({ ...address, terminalId }));
      const trust = dialog && task.mayTrust ? findTrust(task.kind, dialog) : undefined;
      const hold = dialog && !trust ? ({ reason: 'dialog', about: dialog.id } as const) : null;
      const current = save((now) => timeStart(holdFor(hold)(now)));
      // It is looked at again in a moment, whatever comes of this.
      if (dialog && trust) await courier.answer(dialog, trust, 'settings').catch(() => {});
      const ownBox = !dialog && run && (await findOwnBox(source, run));
      if (run && ownBox) return goTo('telling', { pin: { ...(await courier.pin(run.ref)), ownBox } });

      seen.agent ||= run?.process !== undefined;
      if (!(await herdr.foreground(paneId)).processes.every(isBareShell)) seen.programAt = Date.now();
      if (Date.now() - enteredAt < SECOND_LOOK_MS) return undefined;
      if (Date.now() - seen.programAt > BARE_SHELL_MS.afterAgent && (await refusesAddedArgs(herdr, task)))
        return goTo('finding_agent', { refusesAddedArgs: true });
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

/** How the new agent's box looks, once the agent is ready for the gate. */
async function findOwnBox(source: Source, run: AgentRun): Promise<OwnBox | undefined> {
  const { process, kind, screen, verdict } = run;
  if (!process || run.isLaunching || run.ownStatus === 'busy') return undefined;
  if (!kind) return verdict?.status === 'idle' || verdict?.status === 'done' ? PLAIN_BOX : undefined;
  if (screen?.box === 'empty') return PLAIN_BOX;
  const probe = await probeBox(keyboardOf(source), source.herdr, run);
  if (probe?.found === 'box') return { label: probe.label, placeholder: screen?.draft ?? null };
  // A draft or a dialog holds the brief back. The gate says so, and asks the owner.
  if (probe?.found === 'dialog') return { label: null, placeholder: null };
  return probe?.found === 'draft' ? { label: '', placeholder: null } : undefined;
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
