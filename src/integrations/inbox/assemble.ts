import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { clip } from '../../core/text.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { changingOperations } from '../../work/tasks/changing-operations.ts';
import { newTaskSchema } from '../../work/tasks/new-task.ts';
import type { Uses } from '../shared/context.ts';
import type { Handlers } from '../shared/definitions.ts';
import { writeBrief } from './brief.ts';
import { InboxItems } from './items.ts';
import { eventTooBig, verifyWebhook, type WebhookRequest } from './linear.ts';
import type { inboxOperations } from './operations.ts';

const RETRY_STORE_MS = 5000;
const LOG_AGAIN_MS = 600_000;
const IDLE_MS = 3_600_000;
const READING = { items: 25, characters: 600 };

export type AddTask = ReturnType<typeof changingOperations>['task.add'];
export type Inbox = ReturnType<typeof assembleInbox>;

export function assembleInbox(services: Uses, addTask: AddTask) {
  const { settings, settingsChanged, secrets, store, journal, taskService, log, signal } = services;
  const items = new InboxItems(store, journal);
  const quietUntil = new Map<string, number>();

  function requireSecret(): string {
    const secret = secrets.read('linear')?.secret;
    if (secret) return secret;
    throw new ClankieError('not_found', 'The inbox is off.', { hint: 'Run `clankie inbox setup`.' });
  }

  // Only Linear sees the refusal, so log it. Anybody can cause one, so repeats are suppressed.
  function noteRefusal({ message, hint }: ClankieError): void {
    if (performance.now() < (quietUntil.get(message) ?? 0)) return;
    quietUntil.set(message, performance.now() + LOG_AGAIN_MS);
    log.warn({ problem: message, hint }, 'an event for the inbox was refused');
  }

  /** Returns how long to wait before the next call. */
  function closeDueBatch(): number {
    try {
      const start = items.findBatchStart();
      const waitMs = start === undefined ? IDLE_MS : start + settings['inbox.batchSeconds'] * 1000 - Date.now();
      if (waitMs <= 0) items.closeBatch();
      return Math.min(waitMs, IDLE_MS);
    } catch (error) {
      log.error({ err: error }, 'cannot wake the reading room');
      return RETRY_STORE_MS;
    }
  }

  /** Asking twice must not start a second agent. */
  function findTaskOf(id: string): string | undefined {
    const { task_id } = items.require(id);
    const task = task_id ? taskService.tasks.find(task_id) : undefined;
    return task?.ending?.state === 'cancelled' ? undefined : task?.id;
  }

  const handlers: Handlers<typeof inboxOperations> = {
    'inbox.list': (input) => ({
      configured: secrets.has('linear'),
      unread: items.countUnread(),
      items: items.list(input.all, limits.inboxListed, input.offset),
      truncated: items.list(input.all, 1, input.offset + limits.inboxListed).length > 0,
    }),

    'inbox.read': ({ id, all, offset }) => ({
      truncated: !id && items.list(all, 1, offset + READING.items).length > 0,
      unread: items.countUnread(),
      items: id
        ? [items.require(id)]
        : items
            .list(all, READING.items, offset)
            .map((item) => ({ ...item, body: clip(item.body, READING.characters) })),
    }),

    'inbox.acknowledge': ({ ids }) => ({
      commit: () => ({ acknowledged: items.acknowledge(ids), unread: items.countUnread() }),
    }),

    'inbox.task': {
      async plan({ id, ...order }, call) {
        const adding = await addTask.plan(
          newTaskSchema.parse({ ...order, brief: writeBrief(items.require(id)) }),
          call,
        );
        if (!('commit' in adding)) throw new ClankieError('internal', 'A task must be added in one transaction.');
        return {
          commit(receiptId) {
            const taskId = findTaskOf(id) ?? adding.commit(receiptId);
            items.attach(id, taskId);
            return taskId;
          },
        };
      },
      respond: (id: string, { replayed }) => ({ ...taskService.summaryOf(id), replayed }),
    },
  };

  return {
    handlers,
    requireSecret,
    eventTooBig,
    /** When this returns, the event is on disk. */
    receive: (request: WebhookRequest) =>
      items.receive(verifyWebhook(request, requireSecret(), Date.now()), settings['inbox.wake']),
    noteRefusal,
    countUnread: () => items.countUnread(),
    async run(): Promise<void> {
      while (!signal.aborted) {
        await withDeadline(settings['inbox.wake'] ? closeDueBatch() : IDLE_MS, signal, (scope) =>
          Promise.race([items.received.next(scope), settingsChanged.next(scope)]),
        );
      }
    },
    prune: (before: string) => items.prune(before),
  };
}
