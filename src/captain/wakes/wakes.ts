import { fromColumn, type Store, toColumn } from '../../core/store.ts';
import { Topic } from '../../core/topic.ts';

// A watched agent that finishes again and again while nobody listens must not fill the store.
const KEPT_FOR_SUBJECT = 3;

/** What happened to a prompt or a watched agent. */
export type WakeEvent = {
  prompt?: string;
  agent: string;
  outcome: string;
  delivery_state?: string;
  reason?: string | null;
  answer?: string | null;
  error?: string | null;
  decision?: string;
  question?: string;
};

/** A task's wake has no `news`: the task is looked at when the wake is handled. */
export type Wake = { id: number; subject: string; news: WakeEvent | null };

/** What each conversation has yet to hear. A turn claims some, and they go only if it finishes. */
export class Wakes {
  /** Gives the conversation. */
  readonly added = new Topic<string>();
  readonly #store: Store;
  readonly #table: string;

  constructor(store: Store, table: 'wakes' | 'browser_wakes' = 'wakes') {
    this.#store = store;
    this.#table = table;
  }

  add(conversation: string, subject: string, news: WakeEvent | null): void {
    this.#store.transaction(() => {
      this.#store.run(
        `INSERT INTO ${this.#table} (conversation, subject, news) VALUES (?, ?, ?)`,
        conversation,
        subject,
        toColumn(news),
      );
      const same = 'conversation = ?1 AND subject = ?2 AND turn_id IS NULL';
      const newest = `SELECT id FROM ${this.#table} WHERE ${same} ORDER BY id DESC LIMIT ?3`;
      this.#store.run(
        `DELETE FROM ${this.#table} WHERE ${same} AND id NOT IN (${newest})`,
        conversation,
        subject,
        news ? KEPT_FOR_SUBJECT : 1,
      );
      this.#store.afterCommit(() => this.added.publish(conversation));
    });
  }

  count(): number {
    return this.#store.get<{ count: number }>(`SELECT count(*) AS count FROM ${this.#table}`)?.count ?? 0;
  }

  listConversations(): string[] {
    const rows = this.#store.all<{ conversation: string }>(
      `SELECT DISTINCT conversation FROM ${this.#table} WHERE turn_id IS NULL`,
    );
    return rows.map(({ conversation }) => conversation);
  }

  /** Those that a turn has claimed, or with null those that wait. Oldest first. */
  list(conversation: string, turnId: string | null): Wake[] {
    const sql = `SELECT id, subject, news FROM ${this.#table} WHERE conversation = ? AND turn_id IS ? ORDER BY id`;
    const rows = this.#store.all<Omit<Wake, 'news'> & { news: string | null }>(sql, conversation, turnId);
    return rows.map((row) => ({ ...row, news: fromColumn(row.news) }));
  }

  claim(wakes: Wake[], turnId: string | null): void {
    for (const { id } of wakes) this.#store.run(`UPDATE ${this.#table} SET turn_id = ? WHERE id = ?`, turnId, id);
  }

  remove(wakes: Wake[]): void {
    for (const { id } of wakes) this.#store.run(`DELETE FROM ${this.#table} WHERE id = ?`, id);
  }
}
