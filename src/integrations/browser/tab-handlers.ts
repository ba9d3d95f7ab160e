import type { Topic } from '../../core/topic.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { Handlers } from '../shared/definitions.ts';
import type { BridgeRounds } from './bridge/rounds.ts';
import type { ChatDelivery } from './chat-delivery.ts';
import type { ChatViews } from './chat-views.ts';
import type { ChatMessage } from './messages.ts';
import type { ChatView, tabOperations } from './operations.ts';
import type { ChatTables } from './tables.ts';

// Holds expire without an event, so poll.
const POLL_MS = { gathering: 250, busy: 2000, idle: 3_600_000 };

type Dependencies = ChatTables & { views: ChatViews; delivery: ChatDelivery; rounds: BridgeRounds; activity: Topic };

export function tabHandlers(deps: Dependencies): Handlers<typeof tabOperations> {
  const { chats, messages, views, delivery, rounds, activity } = deps;
  const withMessage = (id: string, note: (message: ChatMessage) => void) => ({
    commit() {
      const message = messages.find(id);
      if (message) note(message);
      return {};
    },
  });

  return {
    async 'browser.watch'(_, emit, { signal }) {
      for (let last = ''; !signal.aborted; ) {
        const shown = chats.list().map((chat) => views.view(chat));
        const hasChanged = JSON.stringify(shown) !== last;
        last = JSON.stringify(shown);
        await withDeadline(pauseFor(shown), signal, (scope) =>
          Promise.all([activity.next(scope), hasChanged && emit({ chats: shown })]),
        );
      }
    },

    'browser.claim': ({ chat, ...claim }) => ({
      commit(receiptId) {
        const { id, text } = delivery.claim(chats.get(chat), claim, receiptId);
        return { id, text };
      },
    }),

    'browser.release': ({ message, attempt }) => withMessage(message, (found) => delivery.release(found, attempt)),

    'browser.see': ({ message, sight }) => withMessage(message, (found) => delivery.observe(found, sight)),

    'browser.spoke': ({ address }) => ({
      commit() {
        chats.update(address, { inARow: 0, rounds: 0 });
        return {};
      },
    }),

    'browser.reply': ({ address, turn, blocks }) => ({
      commit: () => ({ round: rounds.add(chats.get(address), turn, blocks) }),
    }),
  };
}

function pauseFor(views: ChatView[]): number {
  if (views.some(({ hold }) => hold === 'gathering')) return POLL_MS.gathering;
  return views.some(({ busy }) => busy.length > 0) ? POLL_MS.busy : POLL_MS.idle;
}
