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

export class ChatMessages {
  readonly #store: Store;
  readonly #chats: Chats;

  constructor(store: Store, chats: Chats) {
    this.#store = store;
    this.#chats = chats;
  }

  find(id: string): ChatMessage | undefined {
    return this.#select('id = ?', id)[0];
  }

  /** Oldest first. */
  listOpen(chat: string): ChatMessage[] {
    return this.#select('chat = ? AND closed_at IS NULL ORDER BY rowid', chat);
  }

  /** One message goes at a time. Handoffs go elsewhere and wakes may be held for long, so neither blocks the rest. */
  next(chat: string): ChatMessage | undefined {
    const open = this.listOpen(chat).filter(({ kind }) => kind !== 'handoff');
    const typed = open.find(({ state }) => state === 'sending' || state === 'unsure');
    return typed ?? open.find(({ kind }) => kind !== 'wake') ?? open[0];
  }

  handoffOf(chat: string): ChatMessage | undefined {
    return this.listOpen(chat).find(({ kind }) => kind === 'handoff');
  }

  /** Newest first. */
  listLatest(chat: string, most: number): ChatMessage[] {
    return this.#select('chat = ? ORDER BY rowid DESC LIMIT ?', chat, most);
  }

  save(message: ChatMessage): ChatMessage {
    this.#store.run(
      'INSERT INTO browser_messages VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET closed_at = ?3, data = ?4',
      ...[message.id, message.chat, isOpen(message) ? null : now(), JSON.stringify(message)],
    );
    this.#chats.publishChange();
    return message;
  }

  prune(before: string): void {
    this.#store.run('DELETE FROM browser_messages WHERE closed_at < ?', before);
  }

  #select(where: string, ...values: (string | number)[]): ChatMessage[] {
    return this.#store.column(messageColumn, `SELECT data FROM browser_messages WHERE ${where}`, ...values);
  }
}
