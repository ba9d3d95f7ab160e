import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';
import { change, noInput, query, stream } from '../core/operations.ts';
import type { Captain } from './captain.ts';
import type { Conversations } from './conversations.ts';
import type { ModelSessionPool } from './model-session.ts';
import { conversationNameSchema, conversationSchema, feedEventSchema, messageSchema } from './schemas.ts';
import { type Turns, toPublicTurn } from './turns.ts';

type ConversationDependencies = {
  captain: Captain;
  turns: Turns;
  conversations: Conversations;
  sessions: ModelSessionPool;
  folder: string;
};

const conversation = conversationNameSchema.default('main');
const limit = z.int().min(1).max(1000).default(200);

export function conversationOperations({ captain, turns, conversations, sessions, folder }: ConversationDependencies) {
  return {
    'conversation.list': query({
      summary: 'The conversations, the most recently used first.',
      grant: 'read',
      input: noInput,
      output: z.object({ conversations: z.array(conversationSchema) }),
      run: () => ({ conversations: conversations.list() }),
    }),

    'conversation.history': query({
      summary: "A page of a conversation's messages, oldest first. `before` is a message id.",
      grant: 'read',
      input: z.strictObject({ conversation, limit, before: z.int().optional() }),
      output: z.object({ conversation: z.string(), messages: z.array(messageSchema), has_earlier: z.boolean() }),
      run({ conversation, limit, before }) {
        if (conversation !== 'main') conversations.require(conversation);
        return { conversation, ...conversations.page(conversation, limit, before) };
      },
    }),

    'conversation.watch': stream({
      summary: 'A conversation now, then as it happens. It need not exist yet.',
      grant: 'read',
      input: z.strictObject({ conversation, limit }),
      output: feedEventSchema,
      watch({ conversation: name, limit }, emit, { signal }) {
        const [page, open] = [conversations.page(name, limit), turns.listOpen(name).map(toPublicTurn)];
        void emit({ type: 'snapshot', ...page, turns: open, progress: captain.progressOf(name) });
        // `until`, so that an event which cannot be sent ends the stream with its error.
        return conversations.feed.until(signal, ({ conversation, event }) => {
          if (conversation === name) void emit(event);
          return false;
        });
      },
    }),

    'conversation.remove': change({
      summary: 'Delete a conversation and all that was said in it.',
      grant: 'approve',
      input: z.strictObject({ conversation: conversationNameSchema }),
      output: z.object({ removed: z.string() }),
      plan: ({ conversation: name }) => ({
        commit() {
          const { file } = conversations.require(name);
          if (turns.listOpen(name).length > 0) throw new ClankieError('conversation_busy', `"${name}" is in a turn.`);
          conversations.remove(name);
          return { name, file };
        },
      }),
      respond({ name, file }: { name: string; file: string }) {
        sessions.forget(file);
        rmSync(join(folder, file), { force: true });
        return { removed: name };
      },
    }),
  };
}
