import * as z from 'zod';
import { booleanColumn, jsonColumn } from '../core/columns.ts';
import { ClankieError } from '../core/errors.ts';
import { newId, now } from '../core/ids.ts';
import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import { type Store, toColumn } from '../core/store.ts';
import { Topic } from '../core/topic.ts';
import { type Conversation, conversationSchema, type FeedEvent, type Message, messageSchema } from './schemas.ts';

const PAGE_CHARACTERS = 1_000_000;

const storedSchema = conversationSchema.omit({ busy: true }).extend({ file: z.string() });
const messageRow = messageSchema.extend({ tool: jsonColumn(messageSchema.shape.tool).nullable() });

type Stored = z.infer<typeof storedSchema>;
type Page = { messages: Message[]; has_earlier: boolean };

/** Conversations and their transcripts, as people read them. What the model reads is in pi's file for each. */
export class Conversations {
  readonly feed = new Topic<{ conversation: string; event: FeedEvent }>();
  readonly #store: Store;
  readonly #journal: Journal;

  constructor(store: Store, journal: Journal) {
    this.#store = store;
    this.#journal = journal;
  }

  find(name: string): Stored | undefined {
    return this.#store.row(storedSchema, 'SELECT * FROM conversations WHERE name = ?', name);
  }

  require(name: string): Stored {
    const found = this.find(name);
    if (found) return found;
    const hint = 'Run `clankie conversations`.';
    throw new ClankieError('not_found', `There is no conversation "${name}".`, { hint });
  }

  /** Creates the conversation if it is new, and sets its workspace if one is given. */
  touch(name: string, workspace: string | undefined): Stored {
    if (!this.find(name)) {
      if (this.#store.number('SELECT count(*) FROM conversations') >= limits.conversations) {
        throw new ClankieError('limit_exceeded', `There are ${limits.conversations} conversations already.`, {
          hint: 'Run `clankie conversations remove NAME`.',
        });
      }
      this.#store.run('INSERT INTO conversations VALUES (?, ?, NULL, ?, ?)', name, `${newId('c')}.jsonl`, now(), now());
      this.#journal.append('conversation.started', { conversation: name });
    }
    const sql = 'UPDATE conversations SET workspace = coalesce(?, workspace), updated_at = ? WHERE name = ?';
    this.#store.run(sql, workspace ?? null, now(), name);
    return this.require(name);
  }

  list(): Conversation[] {
    return this.#store.rows(
      conversationSchema.extend({ busy: booleanColumn }),
      `SELECT name, workspace, created_at, updated_at,
         EXISTS (SELECT 1 FROM turns WHERE conversation = name AND ended_at IS NULL) AS busy
       FROM conversations ORDER BY updated_at DESC`,
    );
  }

  remove(name: string): void {
    this.#store.run('DELETE FROM conversations WHERE name = ?', name);
    this.#journal.append('conversation.removed', { conversation: name });
    this.announce(name, { type: 'snapshot', messages: [], turns: [], progress: null });
  }

  add(conversation: string, draft: Pick<Message, 'turn_id' | 'role' | 'text'> & { tool?: Message['tool'] }): Message {
    const { turn_id, role, text, tool = null } = draft;
    const at = now();
    const sql = 'INSERT INTO messages (conversation, turn_id, at, role, text, tool) VALUES (?, ?, ?, ?, ?, ?)';
    const { id } = this.#store.run(sql, conversation, turn_id, at, role, text, toColumn(tool));
    const message = { id, turn_id, at, role, text, tool };
    this.announce(conversation, { type: 'message', message });
    return message;
  }

  /** Shows an alert in the main conversation. The model never sees it. */
  notify(text: string): void {
    const sql = "INSERT INTO conversations VALUES ('main', ?1, NULL, ?2, ?2) ON CONFLICT DO NOTHING";
    this.#store.run(sql, `${newId('c')}.jsonl`, now());
    this.add('main', { turn_id: '', role: 'alert', text });
  }

  endTool(conversation: string, started: Message, state: 'ok' | 'error', text: string): void {
    const message = { ...started, text, tool: started.tool && { ...started.tool, state } };
    this.#store.run('UPDATE messages SET text = ?, tool = ? WHERE id = ?', text, toColumn(message.tool), message.id);
    this.announce(conversation, { type: 'message', message });
  }

  ofTurn(turnId: string): Message[] {
    return this.#store.rows(messageRow, 'SELECT * FROM messages WHERE turn_id = ? ORDER BY id', turnId);
  }

  /** The newest messages before `before`, oldest first. A page of long messages is shorter. */
  page(conversation: string, limit: number, before = Number.MAX_SAFE_INTEGER): Page {
    const messages: Message[] = [];
    let room = PAGE_CHARACTERS;
    const sql = 'SELECT * FROM messages WHERE conversation = ? AND id < ? ORDER BY id DESC LIMIT ?';
    for (const row of this.#store.eachRow(messageRow, sql, conversation, before, limit + 1)) {
      if (room < 0 || messages.length === limit) return { messages: messages.reverse(), has_earlier: true };
      messages.push(row);
      room -= row.text.length;
    }
    return { messages: messages.reverse(), has_earlier: false };
  }

  announce(conversation: string, event: FeedEvent): void {
    this.#store.afterCommit(() => this.feed.publish({ conversation, event }));
  }

  /** Shortens very long transcripts. A turn outlives its idempotency key, so that a retry can still be answered. */
  prune(before: string): void {
    for (const { name } of this.list()) {
      const sql = 'SELECT * FROM messages WHERE conversation = ? ORDER BY id DESC LIMIT 1 OFFSET ?';
      const cut = this.#store.row(messageRow, sql, name, limits.transcriptMessages);
      if (!cut) continue;
      this.#store.run('DELETE FROM messages WHERE conversation = ? AND id <= ?', name, cut.id);
      this.#store.run('DELETE FROM turns WHERE conversation = ? AND ended_at < min(?, ?)', name, cut.at, before);
    }
  }
}
