import * as z from 'zod';
import { change, noInput, stream } from '../../core/operations.ts';
import type { Topic } from '../../core/topic.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { BridgeRounds } from './bridge/rounds.ts';
import type { ChatDelivery } from './chat-delivery.ts';
import type { ChatViews } from './chat-views.ts';
import type { Chats } from './chats.ts';
import type { ChatMessage, ChatMessages } from './messages.ts';
import { addressSchema, type ChatView, chatViewSchema, idSchema, pageObservationSchema } from './shapes.ts';

// Time alone can end a hold.
const LOOK_MS = { gathering: 250, busy: 2000, idle: 3_600_000 };

type Parts = {
  chats: Chats;
  messages: ChatMessages;
  board: ChatViews;
  post: ChatDelivery;
  rounds: BridgeRounds;
  stirred: Topic;
};

/** What a tab does by itself. It says what it sees, and the service says what follows. */
export function tabOperations({ chats, messages, board, post, rounds, stirred }: Parts) {
  const noting = { grant: 'read' as const, output: z.object({}) };
  const about = (id: string, note: (message: ChatMessage) => void) => ({
    commit() {
      const message = messages.find(id);
      if (message) note(message);
      return {};
    },
  });

  return {
    'browser.watch': stream({
      summary: 'The bound conversations now, and again each time that they change.',
      grant: 'read',
      input: noInput,
      output: z.object({ chats: z.array(chatViewSchema) }),
      async watch(_, emit, { signal }) {
        for (let last = ''; !signal.aborted; ) {
          const views = chats.list().map((chat) => board.view(chat));
          const isNews = JSON.stringify(views) !== last;
          last = JSON.stringify(views);
          await withDeadline(pauseFor(views), signal, (scope) =>
            Promise.all([stirred.next(scope), isNews && emit({ chats: views })]),
          );
        }
      },
    }),

    'browser.claim': change({
      summary: 'Take the message that is due, in order to type it. Only one tab gets it.',
      grant: 'read',
      input: z.strictObject({
        chat: idSchema,
        handoff: idSchema.optional().describe("A packet's id, from the tab that was opened for it"),
        attempt: idSchema.describe('A name for this try'),
        tail: pageObservationSchema.shape.tail,
        draft: z.string().default(''),
      }),
      output: z.object({ id: z.string(), text: z.string() }),
      plan: ({ chat, handoff, ...claim }) => ({
        commit(receiptId) {
          const { id, text } = post.claim(chats.require(chat), handoff, claim, receiptId);
          return { id, text };
        },
      }),
    }),

    'browser.release': change({
      ...noting,
      summary: 'Give back a message that was taken and not sent.',
      input: z.strictObject({ message: idSchema, attempt: idSchema }),
      plan: ({ message, attempt }) => about(message, (found) => post.release(found, attempt)),
    }),

    'browser.see': change({
      ...noting,
      summary: 'Say what a page shows of a message.',
      input: z.strictObject({ message: idSchema, sight: pageObservationSchema }),
      plan: ({ message, sight }) => about(message, (found) => post.observe(found, sight)),
    }),

    'browser.spoke': change({
      ...noting,
      summary: 'The owner has written in a conversation, so its counts of messages and rounds start again.',
      input: z.strictObject({ address: addressSchema }),
      plan: ({ address }) => ({
        commit() {
          chats.update(address, { inARow: 0, rounds: 0 });
          return {};
        },
      }),
    }),

    'browser.reply': change({
      summary: "Hand over the code blocks of a new, complete reply. Its calls' results become a message.",
      grant: 'read',
      input: z.strictObject({
        address: addressSchema,
        turn: idSchema.describe('A digest of the message that it answers'),
        blocks: z.array(z.string()),
      }),
      output: z.object({ round: z.string().nullable() }),
      plan: ({ address, turn, blocks }) => ({
        commit: () => ({ round: rounds.add(chats.require(address), turn, blocks) }),
      }),
    }),
  };
}

function pauseFor(views: ChatView[]): number {
  if (views.some(({ hold }) => hold === 'gathering')) return LOOK_MS.gathering;
  return views.some(({ busy }) => busy.length > 0) ? LOOK_MS.busy : LOOK_MS.idle;
}
