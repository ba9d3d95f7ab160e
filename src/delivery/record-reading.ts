import type { AgentKind, RecordBatch, RecordSource } from '../agents/kind.ts';
import { sourceKey } from '../census/run-records.ts';
import { isOutage } from '../core/errors.ts';
import type { Host } from '../hosts/host.ts';
import { isUnmatched, type Prompt } from './prompt.ts';

export type PromptRecords = RecordBatch & { id: string; source: RecordSource };

/** Whether the conversation that a prompt was typed into has just been read, and understood. */
export const isCoveredBy = (news: PromptRecords[], { id, pin }: Prompt): boolean =>
  news.some((each) => each.id === id && each.source.conversation === pin.conversation && each.recognised);

/** Where each source ends now. Only what is written after this can settle a prompt that is typed next. */
export async function findEndCursors(kind: AgentKind, host: Host, sources: RecordSource[]): Promise<Prompt['marks']> {
  const cursors = await Promise.all(sources.map((source) => kind.endCursor(host, source).catch(passOver)));
  return sources.flatMap((source, at) => (cursors[at] === undefined ? [] : { source, cursor: cursors[at] }));
}

// Records that cannot be read now are read at the next look. Meanwhile the screen is the evidence, if it can be seen.
function passOver(error: unknown): undefined {
  if (isOutage(error)) throw error;
}

const isGivenUp = ({ delivery_state }: Prompt) => Number(delivery_state === 'delivery_unknown');

/** The order in which prompts with the same words may claim a record: the oldest first, but those given up on last. */
export const byClaim = (one: Prompt, other: Prompt): number => isGivenUp(one) - isGivenUp(other);

/** What is new in the records for each prompt, in the order of their claims. */
export async function readNewRecords(
  kind: AgentKind,
  host: Host,
  prompts: Prompt[],
  candidates: RecordSource[],
): Promise<PromptRecords[]> {
  const sent = prompts.filter(({ sending, phase }) => sending?.hasBegun && phase !== 'closed');
  const news: PromptRecords[] = [];
  // Backwards, so that whatever one prompt sees, those with a better claim see too.
  for (const prompt of sent.toSorted(byClaim).reverse()) {
    const known = new Set(prompt.marks.map(({ source }) => sourceKey(source)));
    const fresh = isUnmatched(prompt) ? candidates.filter((source) => !known.has(sourceKey(source))) : [];
    for (const { source, cursor } of [
      ...prompt.marks,
      ...fresh.map((source) => ({ source, cursor: kind.startCursor })),
    ]) {
      const reading = await kind.read(host, source, cursor).catch(passOver);
      if (reading) news.unshift({ id: prompt.id, source, ...reading });
    }
  }
  return news;
}
