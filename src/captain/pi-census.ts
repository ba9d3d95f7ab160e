import type { CensusView } from '../census/text.ts';
import { type CensusUpdate, replayUpdates, writeUpdate } from '../census/updates.ts';
import type { PiHistory } from './pi-history.ts';

const CENSUS_ENTRY = 'clankie.census';

/**
 * Appends a census to the newest message just before it is first sent, and stores it there for good. It is not a
 * message of its own, because some servers insist that roles alternate.
 */
export function attachCensus(history: PiHistory, view: CensusView | undefined): void {
  const entries = history.getBranch();
  const start = entries.findLastIndex(({ type }) => type === 'compaction');
  const at = entries.findLastIndex(
    (entry) => entry.type === 'message' && (entry.message.role === 'user' || entry.message.role === 'toolResult'),
  );
  const updates = entries
    .slice(start + 1)
    .flatMap((entry) =>
      entry.type === 'custom' && entry.customType === CENSUS_ENTRY ? [entry.data as CensusUpdate['changes']] : [],
    );
  // A retry sends the message as it was. Only a compaction, which changes the whole request, lets it have a new census.
  const wasSent = entries
    .slice(Math.max(at, start) + 1)
    .some((entry) => entry.type === 'message' && entry.message.role === 'assistant');
  const newest = entries[at];
  if (wasSent || newest?.type !== 'message') return;
  const { message } = newest;
  if (message.role !== 'user' && message.role !== 'toolResult') return;

  const update = writeUpdate(view, replayUpdates(updates));
  if (!update || (message.role === 'toolResult' && update.changes.length === 0)) return;
  const own =
    typeof message.content === 'string' ? [{ type: 'text' as const, text: message.content }] : message.content;
  history.appendContextEdit(newest.id, { content: [...own, { type: 'text', text: update.text }] });
  if (update.changes.length > 0) history.appendCustomEntry(CENSUS_ENTRY, update.changes);
}
