import { renameSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { Pi, PiMessage } from './pi.ts';

export type PiHistory = ReturnType<Pi['SessionManager']['open']>;

/** Opens what the model has read and written in a conversation. A file that pi cannot read is kept beside a new one. */
export function openHistory(pi: Pi, path: string, cwd: string) {
  const open = () => pi.SessionManager.open(path, dirname(path), cwd);
  try {
    const history = open();
    return { history: dropSummarised(history, path) ? open() : history, notice: undefined };
  } catch (error) {
    // A disk that fails now may work later, and says nothing about the file.
    if (error instanceof Error && 'syscall' in error) throw error;
    const kept = `${path}.damaged-${Date.now()}`;
    renameSync(path, kept);
    return {
      history: open(),
      notice: `The captain's memory of this conversation was damaged, so it starts afresh. The file is kept as ${kept}.`,
    };
  }
}

/** pi keeps what it has summarised, on disk and in memory, though the model never reads it again. */
function dropSummarised(history: PiHistory, path: string): boolean {
  const entries = history.getBranch();
  const firstKept = entries.findLast((entry) => entry.type === 'compaction')?.firstKeptEntryId;
  const start = entries.findIndex(({ id }) => id === firstKept);
  if (start <= 0) return false;
  const kept = [history.getHeader(), { ...entries[start], parentId: null }, ...entries.slice(start + 1)];
  writeFileAtomic.sync(path, kept.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  return true;
}

/**
 * Drops Claude's thinking from before the last compaction, or change of system prompt or tools. Claude binds thinking
 * to all that preceded it, and may refuse a request where that differs. Other models keep theirs, since some refuse a
 * tool call without its reasoning.
 */
export function dropInvalidThinking(messages: PiMessage[]): PiMessage[] {
  const changedAt = messages.findLast(({ role }) => role === 'system' || role === 'compactionSummary')?.timestamp ?? 0;
  return messages.map((message) =>
    message.role === 'assistant' && message.timestamp < changedAt && /claude/i.test(message.model)
      ? { ...message, content: message.content.filter(({ type }) => type !== 'thinking') }
      : message,
  );
}
