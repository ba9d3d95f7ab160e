import * as z from 'zod';
import { ClankieError } from '../../core/errors.ts';
import { newId, now } from '../../core/ids.ts';
import type { Journal } from '../../core/journal.ts';
import { limits } from '../../core/limits.ts';
import type { Store } from '../../core/store.ts';
import { oneLine } from '../../core/text.ts';
import { Topic } from '../../core/topic.ts';
import { type InboxItem, itemSchema } from './operations.ts';

export type IncomingItem = Omit<InboxItem, 'id' | 'at' | 'acknowledged_at' | 'task_id'> & { fingerprint: string };

/** The journal gets only items' ids, because every client can read it and strangers write the text. */
export function createInboxItems(store: Store, journal: Journal) {
  const received = new Topic();

  /** Stores an event, unless it is a repeat. With `isForWake`, it waits for the next batch. */
  function receive(arrival: IncomingItem, isForWake: boolean): { id: string; repeat: boolean } {
    const { fingerprint, type, action, title, body, url, actor } = arrival;
    return store.transaction(() => {
      const [known] = store.column(z.string(), 'SELECT id FROM inbox WHERE fingerprint = ?', fingerprint);
      if (known) return { id: known, repeat: true };
      makeRoom();
      const id = newId('in', 5);
      store.run(
        `INSERT INTO inbox (id, fingerprint, at, is_for_wake, type, action, title, url, actor, body)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
        ...[id, fingerprint, now(), Number(isForWake), type, action, title, url, actor, body],
      );
      journal.append('inbox.received', { item_id: id });
      store.afterCommit(() => received.publish());
      return { id, repeat: false };
    });
  }

  /** Newest first. */
  function page(isAll: boolean, most: number, offset: number) {
    const sql = `SELECT * FROM inbox WHERE ? OR acknowledged_at IS NULL ORDER BY position DESC LIMIT ? OFFSET ?`;
    const rows = store.rows(itemSchema, sql, Number(isAll), most + 1, offset);
    return { unread: countUnread(), items: rows.slice(0, most), truncated: rows.length > most };
  }

  function get(id: string): InboxItem {
    const item = store.row(itemSchema, `SELECT * FROM inbox WHERE id = ?`, id);
    if (item) return item;
    const hint = 'Run `clankie inbox --all`.';
    throw new ClankieError('not_found', `There is no item ${oneLine(id, 100)}.`, { hint });
  }

  function countUnread(): number {
    return count('acknowledged_at IS NULL');
  }

  /** Call inside a transaction. Returns the ids that were unread. */
  function acknowledge(ids: string[]): string[] {
    const unread = [...new Set(ids)].filter((id) => get(id).acknowledged_at === null);
    for (const id of unread) {
      store.run('UPDATE inbox SET acknowledged_at = ?, is_for_wake = 0 WHERE id = ?', now(), id);
    }
    if (unread.length > 0) journal.append('inbox.acknowledged', { item_ids: unread });
    return unread;
  }

  /** Call inside the transaction that adds the task. */
  function attach(id: string, taskId: string): void {
    store.run('UPDATE inbox SET task_id = ? WHERE id = ?', taskId, id);
    acknowledge([id]);
  }

  function findBatchStart(): number | undefined {
    const [at] = store.column(z.string().nullable(), 'SELECT min(at) FROM inbox WHERE is_for_wake');
    return at ? Date.parse(at) : undefined;
  }

  /** This event wakes the captain's inbox conversation. */
  function closeBatch(): void {
    store.transaction(() => {
      const { changes } = store.run('UPDATE inbox SET is_for_wake = 0 WHERE is_for_wake');
      journal.append('inbox.batched', { count: changes });
    });
  }

  function prune(before: string): void {
    store.run('DELETE FROM inbox WHERE acknowledged_at < ?', before);
  }

  // Nothing unread is dropped. Linear sends again what is refused.
  function makeRoom(): void {
    const minuteAgo = new Date(Date.now() - 60_000).toISOString();
    if (count('at BETWEEN ? AND ?', minuteAgo, now()) >= limits.inboxEventsPerMinute) {
      throw new ClankieError('limit_exceeded', `The inbox takes ${limits.inboxEventsPerMinute} events a minute.`);
    }
    if (count('true') < limits.inboxItems) return;
    const oldest = 'SELECT min(position) FROM inbox WHERE acknowledged_at NOT NULL';
    if (store.run(`DELETE FROM inbox WHERE position = (${oldest})`).changes > 0) return;
    const hint = 'Run `clankie inbox ack --all`.';
    throw new ClankieError('limit_exceeded', `The inbox has ${limits.inboxItems} unread items.`, { hint });
  }

  function count(condition: string, ...values: string[]): number {
    return store.number(`SELECT count(*) FROM inbox WHERE ${condition}`, ...values);
  }

  return { received, receive, page, get, countUnread, acknowledge, attach, findBatchStart, closeBatch, prune };
}
