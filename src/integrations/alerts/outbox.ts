import { limits } from '../../core/limits.ts';
import type { Store } from '../../core/store.ts';
import { clip, escapeControls, oneLine } from '../../core/text.ts';
import { Topic } from '../../core/topic.ts';

const TITLE_CHARACTERS = 120;

/** `tag` names the event, and `url` is a path of the page. */
export type Notice = { title: string; body: string; tag: string; url: string; isUrgent: boolean };

/** One event on its way to one channel: the webhook, or a subscription's endpoint. */
export type QueuedAlert = { id: number; channel: string; notice: Notice; decisionId: string | null; tries: number };

type Terms = { decisionId?: string; taskId?: string; afterMs?: number };
type Row = Omit<QueuedAlert, 'notice'> & { notice: string };

/** Alerts on disk. One that is over stays a while, with no `due_at`, so that its event is not told twice. */
export class AlertOutbox {
  readonly activity = new Topic();
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Call inside the transaction of the cause. */
  add(notice: Notice, channels: string[], { decisionId, taskId, afterMs = 0 }: Terms = {}) {
    if (channels.length === 0) return;
    const title = oneLine(notice.title, TITLE_CHARACTERS);
    const text = JSON.stringify({
      ...notice,
      title,
      body: clip(escapeControls(notice.body).trim(), limits.alertCharacters),
    });
    for (const channel of channels) {
      this.#store.run(
        `INSERT OR IGNORE INTO alerts (tag, channel, notice, decision_id, task_id, created_at, due_at)
         VALUES (?, ?, ?, ?, ?, ?, ?)`,
        ...[notice.tag, channel, text, decisionId ?? null, taskId ?? null, Date.now(), Date.now() + afterMs],
      );
    }
    const surplus =
      'SELECT id FROM alerts WHERE due_at NOT NULL ORDER BY decision_id IS NULL, id DESC LIMIT -1 OFFSET ?';
    this.#store.run(`DELETE FROM alerts WHERE id IN (${surplus})`, limits.queuedAlerts);
    this.#store.afterCommit(() => this.activity.publish());
  }

  /** For each channel, the alert that is due first. */
  listNext(): (QueuedAlert & { dueAt: number; createdAt: number })[] {
    const rows = this.#store.all<Row & { dueAt: number; createdAt: number }>(
      `SELECT id, channel, notice, decision_id AS decisionId, tries, created_at AS createdAt, min(due_at) AS dueAt
       FROM alerts INDEXED BY waiting_alerts WHERE due_at NOT NULL GROUP BY channel`,
    );
    return rows.map((row) => ({ ...row, notice: JSON.parse(row.notice) }));
  }

  countWaiting(): number {
    return this.#store.get<{ count: number }>('SELECT count(*) AS count FROM alerts WHERE due_at NOT NULL')?.count ?? 0;
  }

  finish(id: number): void {
    this.#store.run('UPDATE alerts SET due_at = NULL WHERE id = ?', id);
  }

  postpone(id: number, dueAt: number): void {
    this.#store.run('UPDATE alerts SET due_at = ?, tries = tries + 1 WHERE id = ? AND due_at NOT NULL', dueAt, id);
  }

  withdrawDecision(decisionId: string): void {
    this.#store.run('UPDATE alerts SET due_at = NULL WHERE due_at NOT NULL AND decision_id = ?', decisionId);
  }

  /** Gives the task's news that was waiting, if any was. */
  withdrawTask(taskId: string): Notice | undefined {
    const sql = 'UPDATE alerts SET due_at = NULL WHERE due_at NOT NULL AND task_id = ? RETURNING notice';
    const [row] = this.#store.all<{ notice: string }>(sql, taskId);
    return row && JSON.parse(row.notice);
  }

  /** News that came while the owner was looking needs no alert. A decision does, for as long as it is open. */
  markSeen(since: number): void {
    const sql = 'UPDATE alerts SET due_at = NULL WHERE due_at NOT NULL AND decision_id IS NULL AND created_at >= ?';
    this.#store.run(sql, since);
  }

  prune(before: string): void {
    this.#store.run('DELETE FROM alerts WHERE due_at IS NULL AND created_at < ?', Date.parse(before));
  }
}
