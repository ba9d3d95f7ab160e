import * as z from 'zod';
import { jsonColumn } from '../../core/columns.ts';
import { type Store, toColumn } from '../../core/store.ts';
import { Topic } from '../../core/topic.ts';

// A watched agent that finishes again and again while nobody listens must not fill the store.
const KEPT_FOR_SUBJECT = 3;

/** What happened to a prompt or a watched agent. */
const wakeEventSchema = z.object({
  prompt: z.string().optional(),
  agent: z.string(),
  delivery_state: z.string().optional(),
  reason: z.string().nullish(),
  outcome: z.string(),
  answer: z.string().nullish(),
  error: z.string().nullish(),
  decision: z.string().optional(),
  question: z.string().optional(),
});

/** A task's wake has no `news`: the task is read when the wake is handled. */
const wakeRow = z.object({ id: z.int(), subject: z.string(), news: jsonColumn(wakeEventSchema).nullable() });

export type WakeEvent = z.infer<typeof wakeEventSchema>;
export type Wake = z.infer<typeof wakeRow>;

/** What each conversation has yet to be told. A turn claims wakes, which are deleted only if it finishes. */
export class Wakes {
  /** Publishes the conversation's name. */
  readonly added = new Topic<string>();
  readonly #store: Store;
  readonly #table: string;

  constructor(store: Store, table: 'wakes' | 'browser_wakes' = 'wakes') {
    this.#store = store;
    this.#table = table;
  }

  add(conversation: string, subject: string, news: WakeEvent | null): void {
    this.#store.transaction(() => {
      const insert = `INSERT INTO ${this.#table} (conversation, subject, news) VALUES (?, ?, ?)`;
      this.#store.run(insert, conversation, subject, toColumn(news));
      const same = 'conversation = ?1 AND subject = ?2 AND turn_id IS NULL';
      const newest = `SELECT id FROM ${this.#table} WHERE ${same} ORDER BY id DESC LIMIT ?3`;
      const trim = `DELETE FROM ${this.#table} WHERE ${same} AND id NOT IN (${newest})`;
      this.#store.run(trim, conversation, subject, news ? KEPT_FOR_SUBJECT : 1);
      this.#store.afterCommit(() => this.added.publish(conversation));
    });
  }

  count(): number {
    return this.#store.number(`SELECT count(*) FROM ${this.#table}`);
  }

  listConversations(): string[] {
    return this.#store.column(z.string(), `SELECT DISTINCT conversation FROM ${this.#table} WHERE turn_id IS NULL`);
  }

  /** The wakes that a turn has claimed, or with null the unclaimed ones. Oldest first. */
  list(conversation: string, turnId: string | null): Wake[] {
    const sql = `SELECT id, subject, news FROM ${this.#table} WHERE conversation = ? AND turn_id IS ? ORDER BY id`;
    return this.#store.rows(wakeRow, sql, conversation, turnId);
  }

  claim(wakes: Wake[], turnId: string | null): void {
    for (const { id } of wakes) this.#store.run(`UPDATE ${this.#table} SET turn_id = ? WHERE id = ?`, turnId, id);
  }

  remove(wakes: Wake[]): void {
    for (const { id } of wakes) this.#store.run(`DELETE FROM ${this.#table} WHERE id = ?`, id);
  }
}
