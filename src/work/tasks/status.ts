import { type Concern, listUnaccepted } from '../checks/concerns/concern.ts';
import type { Submission, Task, TaskEnding, TaskReason, TaskState } from './task.ts';

const RESULTS: TaskState[] = ['verified', 'finished', 'blocked'];
const CAN_CONTINUE: TaskEnding['reason'][] = ['interrupted', 'provider_error', 'gave_up', 'check_failed'];

/** The state and reason that users see. They are computed from the step. */
export function statusOf({ step, ending, author, outage }: Task): { state: TaskState; reason: TaskReason | null } {
  const { hold } = author;
  if (step === 'landing') return { state: 'checking', reason: 'landing' };
  if (ending) return { state: ending.state, reason: ending.reason };
  if (step === 'queued') return { state: 'queued', reason: null };
  if (outage) {
    const isBlocked = outage.isLong || hold || step === 'awaiting_answer';
    return { state: isBlocked ? 'blocked' : step === 'checking' ? step : 'working', reason: 'machine_unreachable' };
  }
  if (step === 'checking') return { state: 'checking', reason: null };
  if (step === 'awaiting_answer') return { state: 'blocked', reason: 'question' };
  if (step === 'rate_limited') return { state: 'working', reason: 'rate_limited' };
  return hold ? { state: 'blocked', reason: hold.reason } : { state: 'working', reason: null };
}

/** It counts toward `tasks.maxRunning`. */
export const isRunning = ({ step, ending }: Task): boolean => step !== 'queued' && !ending;

export const hasStepToRun = ({ step }: Task): boolean => step !== 'queued' && step !== 'ended';

export type TaskWithResult = Task & { ending: TaskEnding; submission: Submission };

/** It has ended with a commit that may be built on or landed. */
export const hasGoodResult = (task: Task): task is TaskWithResult =>
  task.submission !== null &&
  (task.ending?.state === 'verified' || (task.ending?.state === 'finished' && task.ending.reason === null));

/** It has a result that stands only while its worktree stays as it is. */
export const dependsOnWorktree = ({ step, ending, worktree }: Task): boolean =>
  step === 'ended' && RESULTS.includes(ending.state) && !worktree.cleanup?.isRemoved;

/** It has failed with its agent still there, and the owner may talk to that agent. One that is out of time needs a resume. */
const canContinue = ({ step, ending, author, worktree }: Task): boolean =>
  step === 'ended' && author.identity !== null && !worktree.cleanup && CAN_CONTINUE.includes(ending.reason);

/** It has ended, but what its agent or its worktree does next can still change that. */
export const isWatched = (task: Task): boolean => dependsOnWorktree(task) || canContinue(task);

export const listOpenConcerns = ({ submission, accepted }: Task): Concern[] =>
  listUnaccepted(submission?.concerns ?? [], accepted);

/** Starts or stops the deadline's clock, which runs only while the task is working or checking. */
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

export const isOverdue = (task: Task): boolean => Date.now() >= (dueAt(task) ?? Infinity);

/** A key for what somebody should be told about the task, if anything. Each new key is announced once. */
export function newsKeyOf({ step, ending, author, landing: { request }, outage }: Task): string | null {
  const { hold, lastTurnEnd } = author;
  if (step === 'awaiting_answer') return `question ${lastTurnEnd.at}`;
  if (!ending) return hold ? `${hold.reason} ${hold.about}` : outage?.isLong ? `outage ${outage.since}` : null;
  if (step === 'landing' || request?.phase === 'proposed') return null;
  if (request) return request.isUnattended ? `landing ${request.at}` : null;
  return ending.isQuiet ? null : `${ending.state} ${ending.at}`;
}
