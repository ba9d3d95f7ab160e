import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { oneLine } from '../core/text.ts';
import type { ModelEvent } from './model-session.ts';
import type { PiEvent, PiMessage } from './pi.ts';
import { TIMED_OUT } from './pi-timeout.ts';

export type PiReply = Extract<PiMessage, { role: 'assistant' }>;

export function translateEvent(event: PiEvent): ModelEvent[] {
  switch (event.type) {
    case 'message_update': {
      const update = event.assistantMessageEvent;
      return update.type === 'text_delta' ? [{ type: 'delta', text: update.delta }] : [];
    }
    case 'message_end':
      if (event.message.role !== 'assistant') return [];
      return [{ type: 'message', text: textOf(event.message) }, usageEvent(event.message.usage)];
    case 'tool_execution_start':
      return [{ type: 'tool_started', id: event.toolCallId, name: event.toolName, input: event.args }];
    case 'tool_execution_end':
      return [{ type: 'tool_ended', id: event.toolCallId, ok: !event.isError, output: textOf(event.result) }];
    case 'auto_retry_start': {
      const { attempt, maxAttempts, errorMessage } = event;
      const text = `The provider failed (${describeFailure(errorMessage)}). Retry ${attempt} of ${maxAttempts}.`;
      return [
        { type: 'notice', text },
        { type: 'activity', activity: 'waiting to retry' },
      ];
    }
    case 'compaction_start':
      return [{ type: 'activity', activity: 'compacting the conversation' }];
    case 'compaction_end': {
      const { result, errorMessage } = event;
      const text = result ? 'Older messages were summarised to make room.' : errorMessage;
      return [
        ...(text ? [{ type: 'notice' as const, text }] : []),
        ...(result?.usage ? [usageEvent(result.usage)] : []),
      ];
    }
    default:
      return [];
  }
}

export function textOf({ content = [] }: { content?: { type: string; text?: string }[] }): string {
  return content.flatMap(({ type, text }) => (type === 'text' && text ? [text] : [])).join('');
}

function usageEvent({ input, output, cacheRead, cacheWrite, totalTokens, cost }: PiReply['usage']): ModelEvent {
  const usage = {
    input_tokens: input,
    output_tokens: output,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
    total_tokens: totalTokens,
    cost_usd: cost.total,
  };
  return { type: 'usage', usage };
}

/** Some providers repeat the key in their error. This edits the message in place, before pi stores it. */
export function redact(reply: PiReply, secret: string | undefined): PiReply {
  if (reply.errorMessage && secret && secret.length >= 8)
    reply.errorMessage = reply.errorMessage.replaceAll(secret, '[key]');
  return reply;
}

export function toProviderError(raw: string): ClankieError {
  const hint = /^40[13]\b/.test(raw) ? 'Run `clankie login`. Your message is kept.' : undefined;
  return new ClankieError('provider_error', `The model provider failed: ${describeFailure(raw)}`, { hint });
}

/** pi passes a provider's error on as a status and a JSON body. People want the sentence in it. */
function describeFailure(raw: string): string {
  if (raw.startsWith(TIMED_OUT)) return `it was silent for ${limits.providerSeconds} s`;
  const sentence = /"message":\s*("(?:\\.|[^"\\])*")/.exec(raw)?.[1];
  try {
    return oneLine(sentence ? `${raw.slice(0, raw.indexOf('{'))} ${JSON.parse(sentence)}` : raw, 600);
  } catch {
    return oneLine(raw, 600);
  }
}
