import { newId, now } from '../../core/ids.ts';
import type { Store } from '../../core/store.ts';
import type { BridgeCall } from './bridge/parse.ts';
import type { Chats } from './chats.ts';
import type { MessageView } from './shapes.ts';

/** One try at typing a message. `tail` is how the conversation ended before it. */
export type TypingAttempt = { token: string; receiptId: string; tail: string; at: number; askAt: number };

/** Its id is in its text, and is what a tab looks for. */
export type ChatMessage = {
  id: string;
  chat: string;
  kind: MessageView['kind'];
  state: MessageView['state'] | 'delivered' | 'dropped';
  text: string;
  attempt: TypingAttempt | null;
  /** How often it was sent and then found to be missing. */
  misses: number;
  /** How many of the chat's `dropped` its text tells of. */
  untold?: number;
  createdAt: string;
  requests?: BridgeCall[];
};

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

/** What is to be typed into each chat, and what was. */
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

  /** One goes at a time. A handoff is for another conversation, and a wake may be held for long, so neither is waited for. */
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
    const rows = this.#store.all<{ data: string }>(`SELECT data FROM browser_messages WHERE ${where}`, ...values);
    return rows.map(({ data }) => JSON.parse(data));
  }
}
