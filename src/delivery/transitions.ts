import type { EndedStep } from '../agents/kind.ts';
import type { AgentStatus } from '../census/fleet.ts';
import { endingFrom, inferredEnding, type TurnEnding } from '../census/last-turn.ts';
import type { RunLookup } from '../census/run-lookup.ts';
import { endingDelayMs } from '../census/status.ts';
import { limits } from '../core/limits.ts';
import { closePrompt, isInFlight, markDelivered, type Prompt, type SendAttempt } from './prompt.ts';

const ENTER_AGAIN_MS = 2000;
const RECORD_WAIT_MS = 3000;
const BUSY_RECORD_WAIT_MS = 700;
const EVIDENCE_MS = limits.evidenceSeconds * 1000;
const SETTLE_MS = 3000;
const WITHDRAWABLE_MS = 60_000;
const HOUR_MS = 3_600_000;

export const MACHINE_REMOVED = 'Its machine was removed from the fleet. The agent was not stopped.';

/** What is seen of a prompt's run at one moment. With an `obstacle`, the box and the status mean nothing. */
export type Observation = Pick<RunLookup, 'gone' | 'obstacle'> & {
  now: number;
  /** The prompt's conversation was read to its end, after `gone` was found. */
  areRecordsRead?: boolean;
  /** `ours`: the box holds only this prompt's text. `unread`: Clankie has no reader for this kind of agent. */
  box: 'empty' | 'ours' | 'draft' | 'dialog' | 'unknown' | 'unread';
  /** The screen is not recognised, and a probe has just found an empty box on it. */
  isProbed?: boolean;
  status: AgentStatus;
  sequence: number;
  idleMs: number;
  /** The latest ending in the run's own records. */
  lastEnding: EndedStep | null;
};

/** `paste` types the text, `enter` presses Enter, and `submit` does both through herdr, unchecked. */
export type TypingAction = 'paste' | 'enter' | 'submit';

type PromptTransition = { prompt: Prompt; action?: TypingAction };

/** Returns a prompt's next state, and what to type once that is stored. Call `applyRecords` first. */
export function advance(prompt: Prompt, seen: Observation, isNext: boolean): PromptTransition {
  if (prompt.phase === 'closed') return { prompt };
  if (seen.gone) {
    const ended = abandon(prompt, seen.gone.outcome, seen.gone.reason, seen.now);
    if (!diedInBox(prompt, seen)) return { prompt: ended };
    return { prompt: { ...ended, delivery_state: 'not_delivered', evidence: 'records' } };
  }
  if (hasExpired(prompt, seen.now)) return { prompt: abandon(prompt, 'interrupted', 'expired', seen.now) };
  if (!prompt.sending) return begin(prompt, seen, isNext);
  // A crash came before the typing. (A power cut could lose `hasBegun` too, but would have ended the run.)
  if (!prompt.sending.hasBegun) return { prompt: requeue(prompt) };
  if (prompt.phase === 'taken') return { prompt: followRecords(prompt, seen) };
  if (prompt.delivery_state === 'delivered') return { prompt: followStatus(prompt, prompt.sending, seen) };
  return send(prompt, prompt.sending, seen);
}

export const markBegun = (prompt: Prompt): Prompt =>
  prompt.sending ? { ...prompt, sending: { ...prompt.sending, hasBegun: true } } : prompt;

export const confirmTyped = (prompt: Prompt, action: TypingAction): Prompt =>
  action === 'paste' || !prompt.sending ? prompt : { ...prompt, sending: { ...prompt.sending, isEnterSure: true } };

/** Ends a prompt that can go no further. One that may have been typed is `delivery_unknown`. */
export function abandon(prompt: Prompt, outcome: TurnEnding['outcome'], reason: string, now: number): Prompt {
  const evidence = ['cancelled', 'expired', 'machine_removed'].includes(reason) ? null : 'process';
  const error = reason === 'machine_removed' ? MACHINE_REMOVED : null;
  const ended = closePrompt(prompt, prompt.ending ?? { outcome, evidence, answer: null, error }, now);
  if (prompt.delivery_state === 'delivered') return ended;
  return { ...ended, reason, delivery_state: prompt.sending ? 'delivery_unknown' : 'not_delivered' };
}

/** A delivered prompt never expires, and one typed at the last moment still gets its time for evidence. */
function hasExpired(prompt: Prompt, now: number): boolean {
  const { phase, delivery_state, sending, queuedAt } = prompt;
  if (phase === 'taken' || delivery_state === 'delivered') return false;
  if (sending && isInFlight(prompt) && now - sending.at <= EVIDENCE_MS) return false;
  return now - queuedAt > limits.promptHours * HOUR_MS;
}

/** No Enter was ever due, the process is dead, and its records hold nothing new, so nobody submitted the text. */
function diedInBox(prompt: Prompt, { gone, areRecordsRead }: Observation): boolean {
  const { phase, sending, isCommand, identity } = prompt;
  if (phase !== 'pasted' || !isInFlight(prompt) || !areRecordsRead || sending?.sawRecords) return false;
  // A command, or a prompt that a busy agent holds, can be submitted and leave no record.
  if (isCommand || sending?.wasBusy) return false;
  return identity.birth !== null && gone?.outcome !== 'replaced';
}

/** The prompt that may be typed next. One sent with `now` overtakes those that wait for an idle agent. */
export function findNext(prompts: Prompt[], status: AgentStatus): Prompt | undefined {
  if (prompts.some(isInFlight)) return undefined;
  const queued = prompts.filter(({ phase }) => phase === 'queued');
  return (isOccupied(prompts, status) && queued.find(({ isNow }) => isNow)) || queued[0];
}

/** A delivered prompt's unfinished turn keeps the agent busy, even if it looks idle for a moment. */
export const isOccupied = (prompts: Prompt[], status: AgentStatus): boolean =>
  status === 'working' ||
  prompts.some(({ phase, delivery_state, ending }) => phase !== 'closed' && delivery_state === 'delivered' && !ending);

/** Call on earlier prompts when a later one is typed: the box, and any new work, are no longer theirs. */
export function supersede(prompt: Prompt): Prompt {
  if (prompt.phase === 'closed' || !prompt.sending) return prompt;
  if (prompt.ending) return closePrompt(prompt, prompt.ending, prompt.ending.at);
  return { ...prompt, raiseAt: null, sending: { ...prompt.sending, entersLeft: 0, isSuperseded: true } };
}

function requeue(prompt: Prompt): Prompt {
  const notes = prompt.notes.filter((note) => note !== 'box_not_checked' && note !== 'records_unreadable');
  return { ...prompt, phase: 'queued', sending: null, cursors: [], notes };
}

function begin(prompt: Prompt, seen: Observation, isNext: boolean): PromptTransition {
  const reason = seen.obstacle ?? (isNext ? findHold(prompt, seen) : 'earlier_prompt');
  if (reason) return { prompt: { ...prompt, reason } };
  const isChecked = seen.box === 'empty';
  const sending: SendAttempt = {
    at: seen.now,
    hasBegun: false,
    sequence: seen.sequence,
    wasBusy: seen.status === 'working',
    entersLeft: isChecked ? 2 : 0,
    enteredAt: isChecked ? null : seen.now,
    isEnterSure: false,
    leftAt: null,
    sawWork: false,
    isSuperseded: false,
    quietAt: null,
  };
  const next = { ...prompt, reason: 'sending', sending };
  if (isChecked) return { prompt: { ...next, phase: 'pasted' }, action: 'paste' };
  return { prompt: { ...next, phase: 'entered', notes: [...prompt.notes, 'box_not_checked'] }, action: 'submit' };
}

function findHold({ isNow, isBlind }: Prompt, { box, status, isProbed }: Observation): string | undefined {
  if (box === 'dialog' || status === 'blocked') return 'dialog';
  if (box === 'draft' || box === 'ours') return 'draft';
  if (status === 'working' && !isNow) return 'working';
  if (status === 'unknown') return 'starting';
  if (box === 'unknown' && !isBlind && !isProbed) return 'screen_unrecognised';
  return undefined;
}

function send(prompt: Prompt, before: SendAttempt, seen: Observation): PromptTransition {
  const { now, box, status, obstacle } = seen;
  const isLate = now - (before.enteredAt ?? before.at) > EVIDENCE_MS;
  const unknown: Prompt = { ...prompt, delivery_state: 'delivery_unknown', raiseAt: null };
  const giveUp = (reason: string, sending: SendAttempt): Prompt => ({ ...unknown, sending, reason });
  // The text is stranded in the box, where the owner may be editing it, so no more keys are sent.
  const strand = (sending: SendAttempt) => ({ ...giveUp('stranded', { ...sending, entersLeft: 0 }), raiseAt: now });
  if (obstacle) return { prompt: isLate && isInFlight(prompt) ? giveUp(obstacle, before) : prompt };
  const wasCutOff = prompt.reason === 'machine_unreachable';

  if (box === 'ours' && before.leftAt === null) {
    if (before.enteredAt !== null && now - before.enteredAt < ENTER_AGAIN_MS) return { prompt };
    if (before.entersLeft > 0 && status !== 'blocked') {
      const entersLeft = before.entersLeft - 1;
      const sending = { ...before, entersLeft, enteredAt: now, isEnterSure: false, wasBusy: status === 'working' };
      return { prompt: { ...prompt, phase: 'entered', sending }, action: 'enter' };
    }
    // On a loaded machine the agent may not have read either Enter yet.
    if (before.entersLeft === 0 && isInFlight(prompt))
      return { prompt: now - before.at > EVIDENCE_MS ? strand(before) : prompt };
  }

  const sending = { ...before };
  const isChecked = !prompt.notes.includes('box_not_checked');
  if (prompt.phase === 'entered') {
    // A dialog may only be hiding the text, unless it is what a command opens.
    if (isChecked && (box === 'empty' || (prompt.isCommand && box === 'dialog'))) sending.leftAt ??= now;
    sending.sawWork ||= !before.wasBusy && (status === 'working' || (!isChecked && seen.sequence > before.sequence));
  }
  const isCleared = prompt.reason === 'stranded' && box === 'empty';
  if (isCleared) sending.leftAt ??= now;
  // Once the text is gone, the same words in the box would be the owner's draft.
  const isLost = box !== 'dialog' && box !== 'ours' && now - before.at > WITHDRAWABLE_MS;
  if (sending.leftAt !== null || isLost) sending.entersLeft = 0;

  const evidence = findWeakEvidence(prompt, sending, seen, isChecked);
  if (evidence) return { prompt: { ...markDelivered(prompt, evidence), sending } };
  // The owner has cleared the box. Had they submitted the text, a record would have come by now.
  if (isCleared && now - (sending.leftAt ?? now) > RECORD_WAIT_MS) return { prompt: giveUp('no_evidence', sending) };
  if (!isLate || !(isInFlight(prompt) || wasCutOff)) return { prompt: { ...prompt, sending } };
  const isStranded = sending.leftAt === null && (box === 'ours' || box === 'draft' || box === 'dialog');
  return { prompt: isStranded ? strand(sending) : giveUp('no_evidence', sending) };
}

/** Evidence of delivery when there is no record. A later record replaces it. */
function findWeakEvidence(prompt: Prompt, sending: SendAttempt, { now, box }: Observation, isChecked: boolean) {
  const isRecent = isInFlight(prompt) || now - sending.at < WITHDRAWABLE_MS;
  if (!sending.isEnterSure || sending.isSuperseded || !isRecent) return undefined;
  if (!isChecked) {
    // After a probe the text may still be in the box, and its own drawing can look like work. Only a record will do.
    const isProbed = prompt.identity.ownBox && box !== 'unread' && !prompt.isBlind;
    if (isProbed && !prompt.notes.includes('records_unreadable')) return undefined;
    const hasWaited = box === 'unread' || now - sending.at > RECORD_WAIT_MS;
    return sending.sawWork && hasWaited ? 'herdr_status' : undefined;
  }
  if (sending.leftAt === null) return undefined;
  const goneMs = now - sending.leftAt;
  // Most commands are not recorded, and a busy agent may hold a prompt for minutes before it records it.
  if (prompt.isCommand || (sending.wasBusy && goneMs > BUSY_RECORD_WAIT_MS)) return 'screen';
  return sending.sawWork && goneMs > RECORD_WAIT_MS ? 'screen' : undefined;
}

function followRecords(prompt: Prompt, seen: Observation): Prompt {
  const { now } = seen;
  // The screen may have been idle since before the prompt, and not show the work yet.
  const idleMs = Math.min(seen.idleMs, now - prompt.lastRecordAt);
  if (prompt.ending)
    return now - prompt.ending.at > WITHDRAWABLE_MS ? closePrompt(prompt, prompt.ending, prompt.ending.at) : prompt;
  if (seen.obstacle || idleMs < endingDelayMs({ ending: prompt.provisionalEnding })) return prompt;
  const { provisionalEnding } = prompt;
  const ending = provisionalEnding ? endingFrom(provisionalEnding) : inferredEnding('interrupted', 'screen');
  return { ...prompt, ending: { ...ending, at: now } };
}

// With no record of the prompt, its turn counts as over once the agent has been idle for a while.
function followStatus(prompt: Prompt, before: SendAttempt, seen: Observation): Prompt {
  const { now, status, lastEnding } = seen;
  if (prompt.ending && now - prompt.ending.at > WITHDRAWABLE_MS)
    return closePrompt(prompt, prompt.ending, prompt.ending.at);
  if (seen.obstacle) return { ...prompt, sending: { ...before, quietAt: null } };
  if (status !== 'idle' && status !== 'done') return { ...prompt, ending: null, sending: { ...before, quietAt: null } };
  const sending = { ...before, quietAt: before.quietAt ?? now };
  if (prompt.ending || now - sending.quietAt < SETTLE_MS) return { ...prompt, sending };

  const evidence = seen.box === 'unread' ? 'herdr_status' : 'screen';
  const isBack = seen.box === 'ours';
  // A busy agent that never recorded the prompt has dropped it, or put it back in the box.
  if (isBack || (before.wasBusy && !prompt.isCommand && seen.box !== 'unread')) {
    const isStranded = isBack || seen.box === 'draft';
    return {
      ...prompt,
      delivery_state: 'delivery_unknown',
      evidence: null,
      reason: isStranded ? 'stranded' : 'no_evidence',
      raiseAt: isStranded ? now : null,
      sending: { ...sending, isSuperseded: true },
      ending: { ...inferredEnding('interrupted', evidence), at: now },
    };
  }
  const isRecorded = lastEnding && lastEnding.at >= before.at;
  const ending = isRecorded ? endingFrom(lastEnding) : inferredEnding('finished', evidence);
  return { ...prompt, sending, ending: { ...ending, at: now } };
}
