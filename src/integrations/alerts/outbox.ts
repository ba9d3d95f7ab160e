import * as z from 'zod';
import { jsonColumn } from '../../core/columns.ts';
import { limits } from '../../core/limits.ts';
import type { Store } from '../../core/store.ts';
import { clip, escapeControls, oneLine } from '../../core/text.ts';
import { Topic } from '../../core/topic.ts';

const TITLE_CHARACTERS = 120;

const noticeSchema = z.object({
  title: z.string(),
  body: z.string(),
  /** Identifies the event. */
  tag: z.string(),
  /** A path in the page. */
  url: z.string(),
  isUrgent: z.boolean(),
});

const queuedAlertSchema = z.object({
  id: z.int(),
  channel: z.string(),
  notice: jsonColumn(noticeSchema),
  tries: z.int(),
  created_at: z.number(),
  due_at: z.number(),
});

export type Notice = z.infer<typeof noticeSchema>;
export type QueuedAlert = z.infer<typeof queuedAlertSchema>;
export type AlertOptions = { decisionId?: string; taskId?: string; afterMs?: number };
export type AlertRequest = { url: string; headers: Record<string, string>; body: string | Uint8Array<ArrayBuffer> };

export type AlertOutbox = ReturnType<typeof createAlertOutbox>;

/** Queued alerts. A finished one is kept for a while with no `due_at`, so that its event is not sent twice. */
export function createAlertOutbox(store: Store) {
  const activity = new Topic();

  /** Call inside the transaction of the cause. */
  function add(notice: Notice, channels: string[], { decisionId, taskId, afterMs = 0 }: AlertOptions = {}) {
    if (channels.length === 0) return;
    const title = oneLine(notice.title, TITLE_CHARACTERS);
    const body = clip(escapeControls(notice.body).trim(), limits.alertCharacters);
    const text = JSON.stringify({ ...notice, title, body });
    for (const channel of channels) {
      store.run(
        `INSERT OR IGNORE INTO alerts (tag, channel, notice, decision_id, task_id, created_at, due_at)
         VALUES (?, ?, ?, ?, ?, ?, ?)`,
        ...[notice.tag, channel, text, decisionId ?? null, taskId ?? null, Date.now(), Date.now() + afterMs],
      );
    }
    const surplus =
      'SELECT id FROM alerts WHERE due_at NOT NULL ORDER BY decision_id IS NULL, id DESC LIMIT -1 OFFSET ?';
    store.run(`DELETE FROM alerts WHERE id IN (${surplus})`, limits.queuedAlerts);
    store.afterCommit(() => activity.publish());
  }

  function listNext(): QueuedAlert[] {
    const sql = `SELECT id, channel, notice, tries, created_at, min(due_at) AS due_at
      FROM alerts INDEXED BY waiting_alerts WHERE due_at NOT NULL GROUP BY channel`;
    return store.rows(queuedAlertSchema, sql);
  }

  function countWaiting(): number {
    return store.number('SELECT count(*) FROM alerts WHERE due_at NOT NULL');
  }

  function finish(id: number): void {
    store.run('UPDATE alerts SET due_at = NULL WHERE id = ?', id);
  }

  function postpone(id: number, dueAt: number): void {
    store.run('UPDATE alerts SET due_at = ?, tries = tries + 1 WHERE id = ? AND due_at NOT NULL', dueAt, id);
  }

  function withdrawDecision(decisionId: string): void {
    store.run('UPDATE alerts SET due_at = NULL WHERE due_at NOT NULL AND decision_id = ?', decisionId);
  }

  /** Returns the task's unsent alert, if there was one. */
  function withdrawTask(taskId: string): Notice | undefined {
    const sql = 'UPDATE alerts SET due_at = NULL WHERE due_at NOT NULL AND task_id = ? RETURNING notice';
    return store.column(jsonColumn(noticeSchema), sql, taskId)[0];
  }

  /** Drops alerts raised while the owner was watching the page, except those for open decisions. */
  function markSeen(since: number): void {
    const sql = 'UPDATE alerts SET due_at = NULL WHERE due_at NOT NULL AND decision_id IS NULL AND created_at >= ?';
    store.run(sql, since);
  }

  function prune(before: string): void {
    store.run('DELETE FROM alerts WHERE due_at IS NULL AND created_at < ?', Date.parse(before));
  }

  return { activity, add, listNext, countWaiting, finish, postpone, withdrawDecision, withdrawTask, markSeen, prune };
}
