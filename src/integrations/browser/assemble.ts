import { Topic } from '../../core/topic.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import type { Mcp } from '../mcp/assemble.ts';
import type { Uses } from '../shared/context.ts';
import { createBridgeRounds } from './bridge/rounds.ts';
import { createChatDelivery } from './chat-delivery.ts';
import { chatHandlers } from './chat-handlers.ts';
import { createChatViews } from './chat-views.ts';
import { createChatWatcher } from './chat-watcher.ts';
import { tabHandlers } from './tab-handlers.ts';
import { openChatTables } from './tables.ts';
import { createWorkspaceTracker } from './workspace-tracker.ts';

const POLL_MS = { soonest: 100, open: 1000, idle: 3_600_000 };

export function assemble(services: Uses & Pick<Mcp, 'runTool'>) {
  const deps = { ...services, ...openChatTables(services) };
  const { store, fleet, taskService, flags, log, signal, chats, messages, wakes, watches } = deps;
  const tracker = createWorkspaceTracker(deps);
  const watcher = createChatWatcher(deps, tracker);
  const views = createChatViews(deps);
  const delivery = createChatDelivery(deps, views);
  const rounds = createBridgeRounds(deps);
  const activity = new Topic();
  const logError = (error: unknown) => signal.aborted || log.error({ err: error }, 'cannot tend the web conversations');

  /** Returns whether some message still waits for a tool, or for a tab to see it. */
  function advance(): boolean {
    for (const chat of chats.list()) rounds.advance(chat);
    const open = chats.list().flatMap(({ id }) => messages.listOpen(id));
    for (const message of open) {
      const isOverdue = message.state === 'sending' && message.attempt && Date.now() > message.attempt.askAt;
      if (isOverdue) store.transaction(() => delivery.askOwner(message));
    }
    watcher.sync().catch(logError);
    return open.some(({ state }) => state === 'sending' || state === 'running');
  }

  async function run(): Promise<void> {
    for (const topic of [chats.changed, wakes.added, fleet.activity, taskService.tasks.changed, flags.changed])
      void topic.listen(signal, () => activity.publish());
    void watches.run(signal, log);
    while (!signal.aborted) {
      await withDeadline(POLL_MS.idle, signal, async (scope) => {
        const next = activity.next(scope);
        let isWaiting = true;
        try {
          isWaiting = advance();
        } catch (error) {
          logError(error);
        }
        await sleep(POLL_MS.soonest, scope);
        await Promise.race([next, ...(isWaiting ? [sleep(POLL_MS.open, scope)] : [])]);
      });
    }
  }

  /** A binding stays as long as its workspace does. The chat's next message says how many wakes expired. */
  function prune(before: string): void {
    store.transaction(() => {
      for (const chat of chats.list()) {
        if (chat.closedAt && chat.closedAt < before) {
          chats.remove(chat);
          continue;
        }
        for (const message of messages.listOpen(chat.id)) if (message.createdAt < before) delivery.drop(message);
        const sql = 'DELETE FROM browser_wakes WHERE conversation = ? AND turn_id IS NULL AND at < ?';
        const count = store.run(sql, chat.id, before).changes;
        if (count > 0) chats.update(chat.id, { dropped: chat.dropped + count });
      }
      messages.prune(before);
    });
    // No event says that a workspace without agents has closed.
    tracker.invalidate();
  }

  const handlers = {
    ...chatHandlers({ ...deps, views, delivery, watcher, tracker }),
    ...tabHandlers({ ...deps, views, delivery, rounds, activity }),
  };
  return { handlers, run, prune };
}
