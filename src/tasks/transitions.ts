import { sumOf, type Tokens } from '../census/tokens.ts';
import { backoffDelay } from '../core/backoff.ts';
import { limits } from '../core/limits.ts';
import { clip, plural } from '../core/text.ts';
import type { Bookmark } from '../delivery/follow.ts';
import type { Ending as TurnEnding } from '../delivery/prompt.ts';
import { listOpen } from './concerns/concern.ts';
import { describeFailure, readEnding, writeCheckFailure, writeConcerns } from './messages.ts';
import type { Check, Ending, FailureReason, Move, Reason, Step, Task } from './task.ts';

const LONGEST_REST_MS = 3_600_000;

const DETAILS = {
  exited: 'The agent exited before its turn had ended.',
  interrupted: 'herdr stopped, and the agent with it.',
  replaced: "Another agent or conversation took the agent's place.",
  provider_error: "The agent's model provider failed.",
};

/** One of the agent's turns, as it ended. */
export type Turn = Pick<TurnEnding, 'outcome' | 'evidence' | 'answer' | 'error' | 'isRateLimit'> & {
  heard: Bookmark;
  tokens: Tokens;
};

export const goTo =
  (step: Step, more: Partial<Task> = {}): Move =>
  (task) => ({ ...task, hold: null, ...more, step });

export function settle(
  task: Task,
  state: Ending['state'],
  reason: Reason | null,
  detail: string | null,
  at: number,
): Task {
  const step = state === 'landed' || state === 'cancelled' ? 'cleaning' : 'settled';
  return { ...task, step, hold: null, refusal: null, ending: { state, reason, detail, at } };
}

export const fail =
  (reason: FailureReason, detail: string, more: Partial<Task> = {}, now = Date.now()): Move =>
  (task) =>
    settle({ ...task, ...more }, 'failed', reason, detail, now);

/** The agent is gone, or its turn ended badly. Only work that was asked for since then starts it again. */
export function loseTurn(task: Task, outcome: keyof typeof DETAILS, error: string | null, now: number): Task {
  if (task.mayLaunch) return goTo('preparing')(task);
  return fail(outcome, [DETAILS[outcome], error ?? ''].join(' ').trim(), {}, now)(task);
}

/** `firstRestMs` is the wait after a first rate limit. With 0, only the owner ends it. */
export function endTurn(before: Task, turn: Turn, firstRestMs: number, now: number): Task {
  const { ending, words } = readEnding(turn.answer);
  const { spentMs, since } = before.clock;
  const task: Task = {
    ...before,
    hold: null,
    hasOpenQuestion: false,
    heard: turn.heard,
    tokens: sumOf(before.tokens, turn.tokens),
    answer: words ? clip(words, limits.answerCharacters) : turn.outcome === 'finished' ? null : before.answer,
    rest: { count: 0, until: null },
    // The time for which nobody was listening is not the agent's.
    clock: since === null ? before.clock : { spentMs: spentMs + Math.max(turn.heard.at - since, 0), since: now },
  };
  if (turn.isRateLimit && before.rest.count < limits.rateLimitWaits) {
    const pause = backoffDelay(before.rest.count, {
      first: firstRestMs,
      longest: Math.max(LONGEST_REST_MS, firstRestMs),
    });
    return goTo('resting', { rest: { count: before.rest.count + 1, until: pause > 0 ? now + pause : null } })(task);
  }
  if (turn.outcome === 'interrupted' && turn.evidence !== 'process' && !task.mayLaunch) {
    return fail('interrupted', 'Somebody stopped its turn. It goes on if they tell the agent more.', {}, now)(task);
  }
  if (turn.outcome !== 'finished') return loseTurn(task, turn.outcome, turn.error, now);
  if (task.outbox.length > 0) return goTo('telling')(task);
  if (ending === 'question') return goTo('asking', { hasOpenQuestion: true, mayLaunch: false })(task);
  if (ending === 'gave_up') return fail('gave_up', 'The agent gave up.', {}, now)(task);
  return goTo('checking', { isEndingUnstated: ending === null })(task);
}

/** The agent has begun a turn that Clankie did not ask for, or one that had seemed over goes on. */
export const followAgent =
  (promptId: string | null): Move =>
  (task) => {
    const clock = task.ending ? { spentMs: 0, since: null } : task.clock;
    return goTo('listening', {
      promptId,
      clock,
      ending: null,
      landing: null,
      mayLaunch: false,
      hasOpenQuestion: false,
    })(task);
  };

/** The last prompt did not arrive, so what it held is said again, first. */
export const takeBack = (task: Task): Task => ({ ...task, outbox: [...task.sent, ...task.outbox], sent: [] });

/** What is wrong goes back to the agent, while there are retries. */
export function sendBack(task: Task, message: string, detail: string, now: number): Task {
  if (task.retriesLeft === 0) return fail('check_failed', detail, {}, now)(task);
  return goTo('telling', { retriesLeft: task.retriesLeft - 1, outbox: [...task.outbox, message] })(task);
}

/** Give it a check during which nothing moved. */
export function judgeCheck(before: Task, checked: Check, now: number): Task {
  const task = { ...before, checked };
  if (checked.commit !== task.commit) return goTo('checking')(task);
  if (checked.exitCode === 0) return judgeConcerns(task, now);
  return sendBack(task, writeCheckFailure(task, checked), `The check ${describeFailure(checked)}.`, now);
}

/** The only way to `verified`, or with no check to `finished`. It is for a commit whose check, if it has one, passed. */
export function judgeConcerns(task: Task, now: number): Task {
  const open = listOpen(task);
  if (open.length === 0) return settle(task, task.checked ? 'verified' : 'finished', null, null, now);
  // An agent that has heard them and changed nothing has given its answer.
  if (task.retriesLeft > 0 && task.commit && task.questioned !== task.commit)
    return sendBack({ ...task, questioned: task.commit }, writeConcerns(open), '', now);
  return settle(task, 'blocked', 'concerns', `${plural(open.length, 'concern')} must be accepted or sent back.`, now);
}

export function acceptConcerns(task: Task, by: string, now: number): Task {
  const accepted = { ...task.accepted, ...Object.fromEntries(listOpen(task).map(({ key }) => [key, { by, at: now }])) };
  return judgeConcerns({ ...task, accepted }, now);
}

export function withdraw(task: Task, what: string, now: number): Task {
  const detail = `${what} \`clankie task resume ${task.id}\` commits and checks what is there now.`;
  return settle({ ...task, landing: null }, 'finished', 'changed', detail, now);
}

/** A task that had ended goes back into the queue, with its retries and its time anew. */
export function reopen(task: Task, goal: Step, outbox = task.outbox): Task {
  const fresh = { retriesLeft: task.retries, clock: { spentMs: 0, since: null }, rest: { count: 0, until: null } };
  const cleared = { ending: null, landing: null, cleanup: null, screen: null };
  return goTo('waiting', { ...fresh, ...cleared, goal, outbox, mayLaunch: true, epoch: task.epoch + 1 })(task);
}

/** A step has thrown again and again. */
export function breakDown(task: Task, message: string, now: number): Task {
  if (task.step === 'cleaning') {
    return goTo('settled', { cleanup: { isPaneClosed: false, isWorktreeRemoved: false, why: message } })(task);
  }
  if (task.step === 'checking')
    return fail('check_failed', `It could not be checked. ${message}`, { checked: null }, now)(task);
  return fail(task.pin ? 'interrupted' : 'never_started', message, {}, now)(task);
}
