import type { AgentKind, RecordBatch, RecordSource, RecordStep } from '../agents/kind.ts';
import { endingFrom, inferredEnding } from '../census/last-turn.ts';
import { fallBack } from '../census/run.ts';
import { sourceKey } from '../census/run-records.ts';
import { addTokens } from '../census/tokens.ts';
import type { Host } from '../hosts/host.ts';
import { closePrompt, isUnmatched, markDelivered, type Prompt } from './prompt.ts';

const CUT_OFF = inferredEnding('interrupted', 'records');

type RecordMatcher = { normalise(text: string): string; isClaimed(record: string): boolean };

/** Applies new steps from one source of the agent's records to a prompt. `cursor` is after those steps. */
export function applyRecords(
  before: Prompt,
  source: RecordSource,
  steps: RecordStep[],
  cursor: string,
  matcher: RecordMatcher,
): Prompt {
  const key = sourceKey(source);
  const others = before.cursors.filter((other) => sourceKey(other.source) !== key);
  if (before.phase === 'closed' || (before.phase === 'taken' && others.length === before.cursors.length)) return before;

  let prompt: Prompt = { ...before, cursors: [...others, { source, cursor }] };
  if (steps.length > 0 && prompt.phase === 'pasted' && prompt.sending)
    prompt = { ...prompt, sending: { ...prompt.sending, sawRecords: true } };
  const wanted = isUnmatched(prompt) && steps.length > 0 ? matcher.normalise(prompt.text) : undefined;
  for (const step of steps) {
    if (prompt.phase === 'taken')
      prompt = followOwnTurn({ ...prompt, lastRecordAt: 'at' in step ? step.at : prompt.lastRecordAt }, step);
    if (!isUnmatched(prompt) || (step.type !== 'prompt' && step.type !== 'queued')) continue;
    // A resumed conversation brings old records into view, and one may have the same text.
    if (step.at < (prompt.sending?.at ?? 0)) continue;
    const record = step.type === 'prompt' ? `${key}\n${step.id}` : `${key}\nqueued ${step.at}`;
    if (record === prompt.record) continue;
    if (matcher.normalise(step.text) !== wanted || matcher.isClaimed(record)) {
      // The agent has moved on to another prompt, so a later record of this text would be somebody else's.
      const isPassedOver = step.type === 'prompt' && others.length === 0 && !prompt.sending?.wasBusy;
      if (isPassedOver && prompt.delivery_state === 'delivery_unknown') prompt = closePrompt(prompt, CUT_OFF, step.at);
      continue;
    }
    const sending = prompt.sending && { ...prompt.sending, entersLeft: 0, wasBusy: true };
    prompt = { ...markDelivered(prompt, 'records'), record, sending, phase: 'entered' };
    if (step.type === 'queued') continue;
    const identity = { ...prompt.identity, conversation: source.conversation };
    const cursors = [{ source, cursor }];
    prompt = { ...prompt, phase: 'taken', lastRecordAt: step.at, ending: null, identity, cursors };
  }
  return prompt;
}

function followOwnTurn(prompt: Prompt, step: RecordStep): Prompt {
  switch (step.type) {
    case 'usage':
      return { ...prompt, tokens: addTokens(prompt.tokens, step) };
    case 'progress':
      return { ...prompt, provisionalEnding: null, ending: null };
    case 'ended':
      return step.provisional
        ? { ...prompt, provisionalEnding: step, ending: null }
        : closePrompt(prompt, endingFrom(step), step.at);
    case 'prompt': {
      // With the turn still going, another prompt only steers it.
      const ending = prompt.provisionalEnding
        ? endingFrom(prompt.provisionalEnding)
        : (prompt.ending ?? (step.beginsTurn && CUT_OFF));
      return ending ? closePrompt(prompt, ending, step.at) : prompt;
    }
    default:
      return prompt;
  }
}

export type PromptRecords = RecordBatch & { id: string; source: RecordSource };

/** Whether the prompt's conversation was just read, in a known format. */
export const isCoveredBy = (batches: PromptRecords[], { id, identity }: Prompt): boolean =>
  batches.some((each) => each.id === id && each.source.conversation === identity.conversation && each.recognised);

/** Where each source ends now. Only later records can match the prompt that is typed next. */
export async function findEndCursors(kind: AgentKind, host: Host, sources: RecordSource[]): Promise<Prompt['cursors']> {
  const ends = await Promise.all(sources.map((source) => kind.endCursor(host, source).catch(ignoreUnlessOutage)));
  return sources.flatMap((source, at) => (ends[at] === undefined ? [] : { source, cursor: ends[at] }));
}

// Unreadable records are tried again at the next poll. Until then the screen is the evidence.
const ignoreUnlessOutage = fallBack(undefined);

const isGivenUp = ({ delivery_state }: Prompt) => Number(delivery_state === 'delivery_unknown');

/** The order in which prompts with the same text may claim a record: oldest first, `delivery_unknown` last. */
export const byClaim = (one: Prompt, other: Prompt): number => isGivenUp(one) - isGivenUp(other);

/** Reads each prompt's new records. The result is in claim order. */
export async function readNewRecords(
  kind: AgentKind,
  host: Host,
  prompts: Prompt[],
  candidates: RecordSource[],
): Promise<PromptRecords[]> {
  const sent = prompts.filter(({ sending, phase }) => sending?.hasBegun && phase !== 'closed');
  const batches: PromptRecords[] = [];
  // Read in reverse, so that any record that one prompt sees is also seen by those with a better claim.
  for (const prompt of sent.toSorted(byClaim).reverse()) {
    const known = new Set(prompt.cursors.map(({ source }) => sourceKey(source)));
    const fresh = isUnmatched(prompt) ? candidates.filter((source) => !known.has(sourceKey(source))) : [];
    const starts = fresh.map((source) => ({ source, cursor: '' }));
    for (const { source, cursor } of [...prompt.cursors, ...starts]) {
      const reading = await kind.read(host, source, cursor).catch(ignoreUnlessOutage);
      if (reading) batches.unshift({ id: prompt.id, source, ...reading });
    }
  }
  return batches;
}
