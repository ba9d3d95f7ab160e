import type { AgentKind, RecordBatch, RecordSource } from '../agents/kind.ts';
import { sourceKey } from '../census/run-records.ts';
import { isOutage } from '../core/errors.ts';
import type { Host } from '../hosts/host.ts';
import { isUnmatched, type Prompt } from './prompt.ts';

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
function ignoreUnlessOutage(error: unknown): undefined {
  if (isOutage(error)) throw error;
}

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
    for (const { source, cursor } of [
      ...prompt.cursors,
      ...fresh.map((source) => ({ source, cursor: kind.startCursor })),
    ]) {
      const reading = await kind.read(host, source, cursor).catch(ignoreUnlessOutage);
      if (reading) batches.unshift({ id: prompt.id, source, ...reading });
    }
  }
  return batches;
}
