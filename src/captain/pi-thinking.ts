import type { PiMessage } from './pi.ts';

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
