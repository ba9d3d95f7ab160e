import { Wakes } from '../../captain/wakes/wakes.ts';
import { Watches } from '../../captain/wakes/watches.ts';
import type { Dispatcher } from '../../core/dispatcher.ts';
import type { Flags } from '../../core/flags.ts';
import type { Journal } from '../../core/journal.ts';
import type { Ledger } from '../../core/ledger.ts';
import type { Log } from '../../core/log.ts';
import type { Places } from '../../core/places.ts';
import type { Store } from '../../core/store.ts';
import { Topic } from '../../core/topic.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import type { FleetAccess } from '../../work/assignments/fleet-access.ts';
import type { TaskService } from '../../work/tasks/task-service.ts';
import type { Mcp } from '../mcp/assemble.ts';
import { JobRecords } from '../workstation/jobs/records.ts';
import { BridgeRounds } from './bridge/rounds.ts';
import { ChatDelivery } from './chat-delivery.ts';
import { chatOperations } from './chat-operations.ts';
import { ChatViews } from './chat-views.ts';
import { ChatWatcher } from './chat-watcher.ts';
import { Chats } from './chats.ts';
import { writeHandoff } from './handoff.ts';
import { ChatMessages } from './messages.ts';
import { pruneChats } from './retention.ts';
import { tabOperations } from './tab-operations.ts';
import { WorkspaceTracker } from './workspace-tracker.ts';

const LOOK_MS = { soonest: 100, open: 1000, idle: 3_600_000 };

type Parts = {
  places: Places;
  store: Store;
  journal: Journal;
  ledger: Ledger;
  flags: Flags;
  dispatcher: Dispatcher;
  fleet: FleetAccess;
  taskService: TaskService;
  runTool: Mcp['runTool'];
  log: Log;
  signal: AbortSignal;
};

/** Wires the service's side of the browser extension. With no conversation bound, it does nothing. */
export function assembleBrowser(parts: Parts) {
  const { places, store, journal, fleet, taskService, flags, log, signal } = parts;
  const chats = new Chats(store, journal);
  const messages = new ChatMessages(store, chats);
  const wakes = new Wakes(store, 'browser_wakes');
  const watches = new Watches(store, wakes, fleet, 'browser_watches');
  const stored = { ...parts, chats, messages, wakes };
  const surveyor = new WorkspaceTracker({ store, journal, chats, census: fleet.census, home: places.home });
  const causes = new ChatWatcher({ ...stored, watches, surveyor });
  const board = new ChatViews({ ...stored, jobs: new JobRecords(store, journal) }, signal);
  const post = new ChatDelivery({ ...stored, board });
  const rounds = new BridgeRounds(stored);
  const stirred = new Topic();
  const complain = (error: unknown) => signal.aborted || log.error({ err: error }, 'cannot tend the web conversations');

  /** Gives whether some message waits for a tool or for evidence. */
  function tend(): boolean {
    for (const chat of chats.list()) rounds.advance(chat);
    const open = chats.list().flatMap(({ id }) => messages.listOpen(id));
    for (const message of open) {
      const isOverdue = message.state === 'sending' && Date.now() > (message.attempt?.askAt ?? 0);
      if (isOverdue) store.transaction(() => post.askOwner(message));
    }
    causes.sync().catch(complain);
    return open.some(({ state }) => state === 'sending' || state === 'running');
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      await withDeadline(LOOK_MS.idle, signal, async (scope) => {
        const next = stirred.next(scope);
        let isWaiting = true;
        try {
          isWaiting = tend();
        } catch (error) {
          complain(error);
        }
        await sleep(LOOK_MS.soonest, scope);
        await Promise.race([next, ...(isWaiting ? [sleep(LOOK_MS.open, scope)] : [])]);
      });
    }
  }

  return {
    operations: {
      ...chatOperations({
        ...stored,
        board,
        post,
        causes,
        surveyor,
        writePacket: (...about) => writeHandoff(...about, parts),
      }),
      ...tabOperations({ chats, messages, board, post, rounds, stirred }),
    },
    start(): void {
      for (const topic of [chats.changed, wakes.added, fleet.activity, taskService.tasks.changed, flags.changed])
        void topic.listen(signal, () => stirred.publish());
      void watches.run(signal, log);
      void run();
    },
    prune(before: string): void {
      pruneChats(before, { store, chats, messages, post });
      // A workspace with no agent in it closes without a word.
      surveyor.invalidate();
    },
  };
}
