import type { PiMessage } from './pi.ts';

/**
 * Leaves out the thinking that Claude did before the start of the request last changed: by a compaction, or by another
 * system prompt or set of tools. Claude binds thinking to all that came before it, and may refuse a request where that
 * differs. Other models are left alone, since some refuse a tool call that has lost its reasoning.
 */
export function dropInvalidThinking(messages: PiMessage[]): PiMessage[] {
  const changedAt = messages.findLast(({ role }) => role === 'system' || role === 'compactionSummary')?.timestamp ?? 0;
  return messages.map((message) =>
    message.role === 'assistant' && message.timestamp < changedAt && /claude/i.test(message.model)
      ? { ...message, content: message.content.filter(({ type }) => type !== 'thinking') }
      : message,
  );
}
