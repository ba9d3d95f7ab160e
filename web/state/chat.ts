import type { FeedEvent, Message, Turn } from '../../src/client/types.ts';
import { limits } from '../../src/core/limits.ts';
import { clipStart } from '../../src/core/text.ts';

/** The newest part of one conversation. `turns` are those that have not ended. */
export type ChatState = {
  name: string;
  messages: Message[];
  hasEarlier: boolean;
  turns: Turn[];
  partial: string;
  activity: string | null;
};

export const runningTurn = ({ turns }: ChatState) => turns.find(({ state, joined }) => state === 'running' && !joined);

export function applyFeed(before: ChatState | undefined, name: string, event: FeedEvent): ChatState {
  const chat =
    before?.name === name ? before : { name, messages: [], hasEarlier: false, turns: [], partial: '', activity: null };
  switch (event.type) {
    case 'snapshot': {
      // What was loaded before stays, if it joins on with no gap.
      const joinAt = chat.messages.findIndex(({ id }) => id === event.messages[0]?.id);
      const messages = [...chat.messages.slice(0, Math.max(joinAt, 0)), ...event.messages];
      const { partial = '', activity = null } = event.progress ?? {};
      const hasEarlier = joinAt > 0 ? chat.hasEarlier : (event.has_earlier ?? false);
      return { name, messages, hasEarlier, turns: event.turns, partial, activity };
    }
    case 'message': {
      const { message } = event;
      const isNew = message.id > (chat.messages.at(-1)?.id ?? 0);
      const messages = isNew
        ? [...chat.messages, message].slice(-limits.consoleMessages)
        : chat.messages.map((each) => (each.id === message.id ? message : each));
      const hasEarlier = chat.hasEarlier || messages[0]?.id !== (chat.messages[0] ?? message).id;
      return { ...chat, messages, hasEarlier, partial: message.role === 'captain' ? '' : chat.partial };
    }
    case 'turn': {
      const others = chat.turns.filter(({ id }) => id !== event.turn.id);
      const next = { ...chat, turns: event.turn.ended_at ? others : [...others, event.turn] };
      return runningTurn(next)?.id === runningTurn(chat)?.id ? next : { ...next, partial: '', activity: null };
    }
    case 'delta':
      return { ...chat, partial: clipStart(chat.partial + event.text, limits.consoleMessageCharacters) };
    case 'activity':
      return { ...chat, activity: event.activity };
  }
}
