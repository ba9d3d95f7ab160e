import { ClankieError, type Failure } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { describeState } from '../core/task-words.ts';
import { type CommandName, folderOf } from './command-options.ts';
import type { Configured } from './repository-settings.ts';
import { isGood, statusOf } from './status.ts';
import type { Landing, Step, Task } from './task.ts';
import { goTo, reopen, takeBack } from './transitions.ts';

// What a caller can ask of a task. Each gives the next state, or throws why not.

export function revise(task: Task, text: string): Task {
  const outbox = [...task.outbox, text];
  const size = Buffer.byteLength([task.isBriefed && task.source ? '' : task.brief, ...outbox].join());
  if (size > limits.briefBytes) {
    throw new ClankieError('limit_exceeded', `The agent's next prompt would be over ${limits.briefBytes} bytes.`);
  }
  if (task.step === 'landing' || task.ending?.state === 'landed') throw notNow(task, 'revised');
  if (task.ending) return reopen(task, 'preparing', outbox);
  if (task.step === 'waiting') return { ...task, goal: 'preparing', outbox };
  if (task.step !== 'checking' && task.step !== 'asking') return { ...task, outbox };
  return overrule(task, 'preparing', { outbox, mayLaunch: true, retriesLeft: task.retries });
}

export function resume(task: Task): Task {
  const { state, reason } = statusOf(task);
  if (task.step === 'resting') return overrule(task, 'telling', { mayLaunch: true });
  if (reason === 'changed' || reason === 'check_failed')
    return reopen(task, task.outbox.length > 0 ? 'preparing' : 'checking');
  // Its agent was never stopped, and may be working still, or have finished.
  if (reason === 'deadline' && task.pin && task.outbox.length === 0 && (task.promptId || task.isBriefed))
    return reopen(task, 'listening');
  if (state === 'failed' || state === 'cancelled')
    return reopen(task, task.hasOpenQuestion && task.outbox.length === 0 ? 'asking' : 'preparing');
  throw notNow(task, 'resumed');
}

/** Replaces a task's check and set-up. A result that rested on the old ones lapses, and the task is checked again. */
export function edit(before: Task, configured: Configured): Task {
  const { state, reason } = statusOf(before);
  const hasResult = before.ending !== null && state !== 'failed' && state !== 'cancelled';
  const isGoing = before.step === 'cleaning' || before.cleanup?.isWorktreeRemoved;
  if (before.step === 'landing' || state === 'landed' || (hasResult && isGoing)) throw notNow(before, 'edited');
  const task = adopt(before, configured);
  if (!differs(before, task, 'check') && !differs(before, task, 'setup')) return task;
  if (task.step === 'setting_up' || task.step === 'checking') return overrule(task, task.step);
  return hasResult && reason !== 'no_changes' ? reopen(task, 'checking') : task;
}

/** Takes new commands, and forgets what the old ones did. */
export function adopt(task: Task, configured: Configured): Task {
  const next = { ...task, ...configured };
  return {
    ...next,
    ...(differs(task, next, 'check') && { checked: null, described: undefined }),
    ...(differs(task, next, 'setup') && { isSetUp: false, setupResult: null }),
  };
}

const differs = (one: Task, other: Task, name: CommandName) =>
  one[name] !== other[name] || (one[name] !== null && folderOf(one, name) !== folderOf(other, name));

/** The owner has looked, and says that the last prompt never arrived. */
export const sendAgain = (task: Task): Task => overrule(takeBack(task), 'telling', { mayLaunch: true });

/** `by` is the conversation that cancels it, if one does. Another that waits for it is told. */
export function cancel(task: Task, now: number, by?: string): Task {
  if (task.ending?.state === 'cancelled') return task;
  if (task.landing?.phase === 'forwarding' || task.ending?.state === 'landed') throw notNow(task, 'cancelled');
  const isQuiet = task.ending !== null || task.conversation === null || task.conversation === by;
  const ending = { state: 'cancelled' as const, reason: null, detail: null, at: now, isQuiet };
  return overrule(task, 'cleaning', { ending, landing: null, refusal: null });
}

export function clean(task: Task): Task {
  if (!task.ending || task.step === 'landing') throw notNow(task, 'cleaned up');
  return overrule(task, 'cleaning');
}

/** With `isAllowed` false it only asks the owner. */
export function land(task: Task, wish: Omit<Landing, 'phase'>, isAllowed: boolean): Task {
  requireLandable(task);
  const asked = { ...task, refusal: null, landing: { ...wish, phase: 'asked' as const } };
  if (isAllowed) return overrule(asked, 'landing', { landing: { ...wish, phase: 'begun' } });
  return task.landing?.phase === 'asked' && task.landing.asPullRequest === wish.asPullRequest ? task : asked;
}

export function requireLandable(task: Task): void {
  if (!isGood(task) || task.step !== 'settled' || task.cleanup?.isWorktreeRemoved) throw notNow(task, 'landed');
}

/** The landing is over, and the task stands as it did before. */
export const endLanding = (task: Task, refusal: Failure | null): Task =>
  goTo('settled', { refusal, landing: task.landing && { ...task.landing, phase: 'over' } })(task);

const overrule = (task: Task, step: Step, more: Partial<Task> = {}) =>
  goTo(step, { ...more, epoch: task.epoch + 1 })(task);

function notNow(task: Task, verb: string): ClankieError {
  const why = describeState(statusOf(task));
  return new ClankieError('task_not_ready', `${task.id} is ${why}, so it cannot be ${verb}.`, {
    hint: `Run \`clankie task show ${task.id}\`.`,
  });
}
