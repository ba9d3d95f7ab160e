import { newId } from '../../core/ids.ts';
import type { Journal } from '../../core/journal.ts';
import { limits } from '../../core/limits.ts';
import type { Store } from '../../core/store.ts';
import { nameWithMachine } from '../../core/text.ts';
import type { OpenDecision } from '../../decisions/decisions.ts';
import { selectTasks } from '../../work/tasks/tables.ts';
import type { Channels } from './channels.ts';
import type { AlertOutbox, Notice } from './outbox.ts';
import { writeTaskNotice } from './task-notice.ts';

const TITLES: Record<string, string> = {
  rate_limit: 'An agent is rate-limited',
  budget: 'The captain has reached its daily cap',
  browser: 'A web conversation needs you',
  wakes: "The captain's turns are failing",
  runtime: 'An upgrade of Clankie was rolled back',
};

type Parts = { store: Store; journal: Journal; outbox: AlertOutbox; channels: Channels; decisionMs(): number };

/** Puts an alert in the outbox in the transaction of its cause. It reads rows, since memory changes only on commit. */
export function raiseAlertsFromJournal({ store, journal, outbox, channels, decisionMs }: Parts): void {
  const raise = (notice: Notice, more?: Parameters<AlertOutbox['add']>[2]) => outbox.add(notice, channels.list(), more);
  const read = <T>(table: 'decisions', id: string): T =>
    JSON.parse(store.get<{ data: string }>(`SELECT data FROM ${table} WHERE id = ?`, id)?.data ?? '{}');

  journal.onAppend('decision.opened', ({ decision_id: id }) => {
    const { name, ref, question, detail } = read<OpenDecision>('decisions', id);
    const title = `${nameWithMachine(name, ref)} needs you`;
    const notice = { title, body: `${question}\n${detail}`, tag: id, url: `/#/decisions/${id}`, isUrgent: true };
    raise(notice, { decisionId: id, afterMs: decisionMs() });
  });
  journal.onAppend('decision.closed', ({ decision_id }) => outbox.withdrawDecision(decision_id));

  // News that wakes the captain waits a while for its reply, so that the two are one alert.
  journal.onAppend('task.news', ({ task_id: taskId, conversation }) => {
    const [notice] = selectTasks(store, 'WHERE id = ?', taskId).map(writeTaskNotice);
    if (notice) raise(notice, { taskId, afterMs: conversation ? limits.replySeconds * 1000 : 0 });
  });
  // It comes before the news that it brings, and makes older news untrue.
  journal.onAppend('task.changed', ({ task_id }) => outbox.withdrawTask(task_id));

  journal.onAppend('wakes.answered', ({ conversation, turn_id, task_ids, only_decisions }) => {
    const body = store.get<{ reply: string | null }>('SELECT reply FROM turns WHERE id = ?', turn_id)?.reply?.trim();
    if (!body || only_decisions) return;
    const news = task_ids.flatMap((id) => outbox.withdrawTask(id) ?? []);
    raise({ ...headReply(conversation, news), body, tag: turn_id });
  });

  journal.onAppend('alert', ({ about, text, task_id }) => {
    if (about === 'task') return;
    const url = task_id ? `/#/tasks/${task_id}` : chatUrl('main');
    raise({ title: TITLES[about] ?? 'Clankie', body: text, tag: newId(about), url, isUrgent: false });
  });
}

/** A reply that takes the place of tasks' alerts has their title and their urgency. */
function headReply(conversation: string, news: Notice[]): Omit<Notice, 'body' | 'tag'> {
  const [first, ...others] = [...news.filter(({ isUrgent }) => isUrgent), ...news.filter(({ isUrgent }) => !isUrgent)];
  const url = chatUrl(conversation);
  if (first) return others.length === 0 ? first : { ...first, title: `${news.length} tasks. ${first.title}`, url };
  return { title: conversation === 'main' ? 'The captain' : `The captain, in ${conversation}`, url, isUrgent: false };
}

export const chatUrl = (conversation: string): string => `/#/chat/${encodeURIComponent(conversation)}`;
