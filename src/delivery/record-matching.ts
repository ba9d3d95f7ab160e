import type { RecordSource, RecordStep } from '../agents/kind.ts';
import { sourceKey } from '../census/run-records.ts';
import { addTokens } from '../census/tokens.ts';
import { closePrompt, endingFrom, isUnmatched, type Prompt, type TurnEnding } from './prompt.ts';

const CUT_OFF: TurnEnding = { outcome: 'interrupted', evidence: 'records', answer: null, error: null };

export type RecordMatcher = { normalise(text: string): string; isSpent(record: string): boolean };

/** The prompt after some new steps from one source of the agent's records. `cursor` follows those steps. */
export function applyRecords(
  before: Prompt,
  source: RecordSource,
  steps: RecordStep[],
  cursor: string,
  matcher: RecordMatcher,
): Prompt {
  const key = sourceKey(source);
  const others = before.marks.filter((mark) => sourceKey(mark.source) !== key);
  if (before.phase === 'closed' || (before.phase === 'taken' && others.length === before.marks.length)) return before;

  let prompt: Prompt = { ...before, marks: [...others, { source, cursor }] };
  if (steps.length > 0 && prompt.phase === 'pasted' && prompt.sending)
    prompt = { ...prompt, sending: { ...prompt.sending, sawRecords: true } };
  const wanted = isUnmatched(prompt) && steps.length > 0 ? matcher.normalise(prompt.text) : undefined;
  for (const step of steps) {
    if (prompt.phase === 'taken')
      prompt = followOwnTurn({ ...prompt, heardAt: 'at' in step ? step.at : prompt.heardAt }, step);
    if (!isUnmatched(prompt) || (step.type !== 'prompt' && step.type !== 'queued')) continue;
    // A conversation that is resumed brings old records into view, and one of them may have the same words.
    if (step.at < (prompt.sending?.at ?? 0)) continue;
    const record = step.type === 'prompt' ? `${key}\n${step.id}` : `${key}\nqueued ${step.at}`;
    if (record === prompt.record) continue;
    if (matcher.normalise(step.text) !== wanted || matcher.isSpent(record)) {
      // The agent has gone on to another prompt, so the same words later would be somebody else's.
      const isPassedOver = step.type === 'prompt' && others.length === 0 && !prompt.sending?.wasBusy;
      if (isPassedOver && prompt.delivery_state === 'delivery_unknown') prompt = closePrompt(prompt, CUT_OFF, step.at);
      continue;
    }
    const sending = prompt.sending && { ...prompt.sending, entersLeft: 0, wasBusy: true };
    prompt = {
      ...prompt,
      delivery_state: 'delivered',
      evidence: 'records',
      reason: null,
      raiseAt: null,
      record,
      sending,
      phase: 'entered',
    };
    if (step.type === 'queued') continue;
    const pin = { ...prompt.pin, conversation: source.conversation };
    prompt = { ...prompt, phase: 'taken', heardAt: step.at, ending: null, pin, marks: [{ source, cursor }] };
  }
  return prompt;
}

function followOwnTurn(prompt: Prompt, step: RecordStep): Prompt {
  switch (step.type) {
    case 'usage':
      return { ...prompt, tokens: addTokens(prompt.tokens, step) };
    case 'progress':
      return { ...prompt, lastError: null, ending: null };
    case 'ended':
      return step.provisional
        ? { ...prompt, lastError: step, ending: null }
        : closePrompt(prompt, endingFrom(step), step.at);
    case 'prompt': {
      // With the turn still going, another prompt only steers it.
      const ending = prompt.lastError ? endingFrom(prompt.lastError) : (prompt.ending ?? (step.beginsTurn && CUT_OFF));
      return ending ? closePrompt(prompt, ending, step.at) : prompt;
    }
    default:
      return prompt;
  }
}
