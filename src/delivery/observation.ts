import type { AgentScreen } from '../agents/kind.ts';
import type { Census } from '../census/census.ts';
import { hasExited, isSameProcess } from '../census/process.ts';
import type { AgentRun } from '../census/run.ts';
import type { AgentRuns } from '../census/runs.ts';
import { isOutage } from '../core/errors.ts';
import { type AgentIdentity, isUnmatched, type Prompt } from './prompt.ts';
import type { Observation } from './transitions.ts';

const PASTE_DRAWN_MS = 3000;
/** A task's prompt is longer, so a draft this short can only be a marker that stands for it. */
const LONGEST_MARKER = 80;

const EXITED = { outcome: 'exited', reason: 'exited' } as const;

/** A pinned process as it is now: the run that shows it, or why there is none. */
export type RunLookup = { run: AgentRun } | Pick<Observation, 'gone' | 'obstacle'>;

export async function lookUpRun(pin: AgentIdentity, census: Census, relocate: boolean): Promise<RunLookup> {
  const station = census.findMachine(pin.machine);
  if (!station) return { gone: { outcome: 'interrupted', reason: 'machine_removed' } };
  const { source } = station;
  // Nothing is asked of a machine that is known to be away, so nothing waits for it.
  if (!source || (source.remote && source.remote.link().state !== 'up')) return outageOf(pin);
  const { runs, address } = source;
  const isElsewhere = pin.herdrSession !== address.session;
  try {
    if (await hasExited(runs.host, pin)) return { gone: isElsewhere ? EXITED : await explainExit(pin, runs) };
  } catch (error) {
    if (!isOutage(error)) throw error;
    return outageOf(pin);
  }
  if (isElsewhere) return { obstacle: 'other_session' };
  if (station.problem) return outageOf(pin);
  const run = runs.ofProcess(pin) ?? runs.inTerminal(pin.terminalId);
  await run?.inspect({ relocate });
  if (run?.outage) return outageOf(pin);
  if (run && isSameProcess(pin, run.process)) return { run };
  // With no view of processes, herdr's word is all there is.
  if (pin.birth === null) return { gone: await explainExit(pin, runs) };
  return { obstacle: 'not_in_foreground' };
}

export const outageOf = ({ machine }: AgentIdentity): RunLookup => ({
  obstacle: machine ? 'machine_unreachable' : 'herdr_unreachable',
});

export function observeRun(prompt: Prompt, presence: RunLookup, now: number): Observation {
  const blank = {
    now,
    box: 'unknown',
    status: 'unknown',
    sequence: 0,
    restedMs: 0,
    lastEnding: null,
  } as const;
  if (!('run' in presence)) return { ...blank, ...presence };
  const { run } = presence;
  if (!isUnmatched(prompt) && isReplaced(prompt.pin, run.session, run.records?.source?.conversation)) {
    return { ...blank, gone: { outcome: 'replaced', reason: 'replaced' } };
  }
  return {
    now,
    obstacle: !prompt.sending && run.isLaunching && run.inferred?.status !== 'blocked' ? 'starting' : undefined,
    box: readBox(run, run.screen, prompt),
    status: run.inferred?.status ?? 'unknown',
    sequence: run.pane.sequence,
    restedMs: run.restedMs,
    lastEnding: run.records?.turn?.ending ?? null,
  };
}

export function readBox({ kind }: AgentRun, screen: AgentScreen | undefined, prompt: Prompt): Observation['box'] {
  if (!kind) return 'unread';
  if (!screen) return 'unknown';
  if (screen.dialog) return 'dialog';
  if (screen.box !== 'empty' && isUnmatched(prompt) && kind.holdsExactly(screen, prompt.text)) return 'ours';
  if (screen.box === 'draft' && isUnfamiliarPaste(screen, prompt)) return 'ours';
  return hasDraft(screen, prompt.pin) || screen.box !== 'draft' ? screen.box : 'unknown';
}

export const hasDraft = ({ box, draft }: AgentScreen, pin: AgentIdentity | null): boolean =>
  box === 'draft' && draft !== pin?.ownBox?.placeholder;

/**
 * In a task's pane, a box that was empty until the paste holds the paste, however the agent chooses to show it.
 * A screen with no box on it is another matter: a dialog may have opened since, and Enter would answer it.
 */
function isUnfamiliarPaste({ draft, busy }: AgentScreen, { pin, phase, sending }: Prompt): boolean {
  if (!pin.ownBox || phase !== 'pasted' || !sending?.hasBegun || sending.wasBusy || busy) return false;
  return Date.now() - sending.at > PASTE_DRAWN_MS && (draft?.length ?? 0) <= LONGEST_MARKER;
}

/** Whether the process has moved on to another conversation. What is not known on either side proves nothing. */
export function isReplaced(pin: AgentIdentity, session: string | undefined, conversation?: string): boolean {
  if (pin.conversation && conversation && conversation !== pin.conversation) return true;
  // Some integrations name a new conversation only after its first prompt, when the records have already.
  const isCatchingUp = pin.conversation !== null && session?.includes(pin.conversation);
  return pin.session !== null && session !== undefined && session !== pin.session && !isCatchingUp;
}

/** Fills in what was not known of the conversation when the prompt came, so that a later change is noticed. */
export function completeIdentity(pin: AgentIdentity, run: AgentRun): AgentIdentity {
  const { pane, records } = run;
  const session = pin.session ?? run.session ?? null;
  const conversation = pin.conversation ?? records?.source?.conversation ?? null;
  // herdr names an agent that it is launching before it has seen what kind it is.
  return { ...pin, kind: pin.kind || (pane.kind ?? ''), session, conversation };
}

/** The pane may have been moved, or handed to a new herdr server. */
export function followPane(pin: AgentIdentity, { ref, pane: { terminalId, paneId } }: AgentRun): AgentIdentity {
  return { ...pin, terminalId, paneId, ref };
}

async function explainExit(pin: AgentIdentity, runs: AgentRuns): Promise<NonNullable<Observation['gone']>> {
  const pane = await runs.herdr.findPane(pin.paneId).catch(() => null);
  if (pane === undefined) return { outcome: 'exited', reason: 'pane_closed' };
  if (pane?.terminalId !== pin.terminalId) return { outcome: 'interrupted', reason: 'herdr_stopped' };
  const successor = runs.inTerminal(pin.terminalId)?.process;
  // herdr lists a dead process until its shell collects it, and the host then has no birth for it.
  const isAlive = successor && (successor.birth !== null || pin.birth === null);
  return isAlive && !isSameProcess(pin, successor) ? { outcome: 'replaced', reason: 'replaced' } : EXITED;
}
