import * as z from 'zod';
import { jsonColumn } from '../../core/columns.ts';
import { newId, now } from '../../core/ids.ts';
import type { Store } from '../../core/store.ts';
import { bridgeCallSchema } from './bridge/parse.ts';
import type { Chats } from './chats.ts';
import { messageViewSchema } from './operations.ts';

/** One try at typing a message. `tail` is how the conversation ended before it. At `askAt` the owner is asked. */
const attemptSchema = z.object({
  token: z.string(),
  receiptId: z.string(),
  tail: z.string(),
  at: z.number(),
  askAt: z.number(),
});

const messageSchema = z.object({
  /** The text holds the id, which is how a tab finds the message on the page. */
  id: z.string(),
  chat: z.string(),
  kind: messageViewSchema.shape.kind,
  state: z.enum([...messageViewSchema.shape.state.options, 'delivered', 'dropped']),
  text: z.string(),
  attempt: attemptSchema.nullable(),
  /** How often the message was sent and then found to be missing. */
  misses: z.int(),
  /** How many of the chat's `dropped` wakes the text mentions. */
  untold: z.int().optional(),
  createdAt: z.string(),
  requests: z.array(bridgeCallSchema).optional(),
});
const messageColumn = jsonColumn(messageSchema);

export type TypingAttempt = z.infer<typeof attemptSchema>;
export type ChatMessage = z.infer<typeof messageSchema>;

export const isOpen = ({ state }: ChatMessage): boolean => state !== 'delivered' && state !== 'dropped';

export const newMessage = (chat: string, kind: ChatMessage['kind'], id = newId('m', 6)): ChatMessage => ({
  id,
  chat,
  kind,
  state: 'queued',
  text: '',
  attempt: null,
  misses: 0,
  createdAt: now(),
});

export function createChatMessages(store: Store, chats: Chats) {
  function find(id: string): ChatMessage | undefined {
    return select('id = ?', id)[0];
  }

  /** Oldest first. */
  function listOpen(chat: string): ChatMessage[] {
    return select('chat = ? AND closed_at IS NULL ORDER BY rowid', chat);
  }

  /** One message goes at a time. Handoffs go elsewhere and wakes may be held for long, so neither blocks the rest. */
  function next(chat: string): ChatMessage | undefined {
    const open = listOpen(chat).filter(({ kind }) => kind !== 'handoff');
    const typed = open.find(({ state }) => state === 'sending' || state === 'unsure');
    return typed ?? open.find(({ kind }) => kind !== 'wake') ?? open[0];
  }

  function handoffOf(chat: string): ChatMessage | undefined {
    return listOpen(chat).find(({ kind }) => kind === 'handoff');
  }

  /** Newest first. */
  function listLatest(chat: string, most: number): ChatMessage[] {
    return select('chat = ? ORDER BY rowid DESC LIMIT ?', chat, most);
  }

  function save(message: ChatMessage): ChatMessage {
    store.run(
      'INSERT INTO browser_messages VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET closed_at = ?3, data = ?4',
      ...[message.id, message.chat, isOpen(message) ? null : now(), JSON.stringify(message)],
    );
    chats.publishChange();
    return message;
  }

  function prune(before: string): void {
    store.run('DELETE FROM browser_messages WHERE closed_at < ?', before);
  }

  function select(where: string, ...values: (string | number)[]): ChatMessage[] {
    return store.column(messageColumn, `SELECT data FROM browser_messages WHERE ${where}`, ...values);
  }

  return { find, listOpen, next, handoffOf, listLatest, save, prune };
}
