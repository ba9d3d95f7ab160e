import type { Reason, State, Task } from './task.ts';

const RESULTS = ['verified', 'finished', 'blocked'];
const REVIVABLE = ['interrupted', 'provider_error', 'gave_up', 'check_failed'];

/** How a task stands. It is worked out from its step, and never stored as a fact. */
export function statusOf({ step, ending, hold, outage }: Task): { state: State; reason: Reason | null } {
  if (step === 'landing') return { state: 'checking', reason: 'landing' };
  if (ending) return { state: ending.state, reason: ending.reason };
  if (step === 'waiting') return { state: 'queued', reason: null };
  if (outage) {
    const state = outage.isLong || hold || step === 'asking' ? 'blocked' : step === 'checking' ? step : 'working';
    return { state, reason: 'machine_unreachable' };
  }
  if (step === 'checking') return { state: 'checking', reason: null };
  if (step === 'asking') return { state: 'blocked', reason: 'question' };
  if (step === 'resting') return { state: 'working', reason: 'rate_limited' };
  return hold ? { state: 'blocked', reason: hold.reason } : { state: 'working', reason: null };
}

/** It counts toward the cap on tasks that run at once. */
export const isRunning = ({ step, ending }: Task): boolean => step !== 'waiting' && !ending;

export const isDriven = ({ step }: Task): boolean => step !== 'waiting' && step !== 'settled';

/** It has ended with a commit that others may build on or land. */
export const isGood = ({ ending }: Task): boolean =>
  ending?.state === 'verified' || (ending?.state === 'finished' && ending.reason === null);

/** Its result stands only while its worktree stays as it is. */
export const canDrift = ({ step, ending, cleanup }: Task): boolean =>
  step === 'settled' && RESULTS.includes(ending?.state ?? '') && !cleanup?.isWorktreeRemoved;

/** It has failed with its agent still there, to whom the owner may speak. One that is out of time waits for a resume. */
const canRevive = ({ step, ending, pin, cleanup }: Task): boolean =>
  step === 'settled' && pin !== null && !cleanup && REVIVABLE.includes(ending?.reason ?? '');

/** It has ended, and what its agent or its worktree does next can still change that. */
export const isWatched = (task: Task): boolean => canDrift(task) || canRevive(task);

export function runClock(task: Task, now: number): Task {
  const { state, reason } = statusOf(task);
  const counts = (state === 'working' || state === 'checking') && reason === null;
  const { spentMs, since } = task.clock;
  if (counts === (since !== null)) return task;
  const clock = since === null ? { spentMs, since: now } : { spentMs: spentMs + Math.max(now - since, 0), since: null };
  return { ...task, clock };
}

/** When its time is up, or null while the clock is stopped. */
export const dueAt = ({ clock: { spentMs, since }, deadlineMs }: Task): number | null =>
  since === null ? null : since + deadlineMs - spentMs;

/** Names the thing about a task that somebody should hear of, if there is one. */
export function newsOf(task: Task): string | null {
  const { step, ending, hold, landing, heard, outage } = task;
  if (step === 'asking') return `question ${heard.at}`;
  if (!ending) return hold ? `${hold.reason} ${hold.about}` : outage?.isLong ? `outage ${outage.since}` : null;
  if (step === 'landing' || landing?.phase === 'asked') return null;
  if (landing) return landing.isUnattended ? `landing ${landing.at}` : null;
  return ending.isQuiet ? null : `${ending.state} ${ending.at}`;
}
