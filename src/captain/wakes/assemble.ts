import { raiseAlert } from '../../core/alerts.ts';
import type { Flags } from '../../core/flags.ts';
import type { Journal } from '../../core/journal.ts';
import type { Log } from '../../core/log.ts';
import type { Store } from '../../core/store.ts';
import type { FleetAccess } from '../../work/assignments/fleet-access.ts';
import type { TaskService } from '../../work/tasks/task-service.ts';
import type { Conversations } from '../conversations.ts';
import type { Spending } from '../spending.ts';
import type { Turns } from '../turns.ts';
import { Waker } from './waker.ts';
import { Wakes } from './wakes.ts';
import { watchOperation } from './watch-operation.ts';
import { Watches } from './watches.ts';

// The deadline for a prompt whose sender waited for it, and so set none.
const PROMPT_SECONDS = 7200;

type WakeDependencies = {
  store: Store;
  journal: Journal;
  flags: Flags;
  fleet: FleetAccess;
  taskService: TaskService;
  conversations: Conversations;
  turns: Turns;
  spending: Spending;
  log: Log;
  advance(conversation: string): void;
  /** Loads the model's SDK while wakes are still being gathered. */
  warmUp(): void;
};

/** Turns journal events into wakes, in the transactions that record them. */
export function assembleWakes(deps: WakeDependencies) {
  const { store, journal, flags, fleet, taskService, conversations, log } = deps;
  const wakes = new Wakes(store);
  const watches = new Watches(store, wakes, fleet);
  const waker = new Waker({ ...deps, wakes, decisions: fleet.decisions });

  journal.onAppend('task.news', ({ task_id, conversation, text }) => {
    if (conversation && conversations.find(conversation)) wakes.add(conversation, task_id, null);
    else raiseAlert(journal, { about: 'task', text, task_id });
  });
  journal.onAppend('prompt.queued', ({ receipt_id, conversation, seconds }) => {
    if (conversation) watches.add(conversation, receipt_id, { dueAt: Date.now() + (seconds ?? PROMPT_SECONDS) * 1000 });
  });
  journal.onAppend('turn.ended', (ended) => waker.onTurnEnded(ended));
  journal.onAppend('alert', ({ text }) => conversations.notify(text));

  function start(signal: AbortSignal): void {
    void wakes.added.listen(signal, (conversation) => {
      waker.expectMore(conversation);
      deps.warmUp();
    });
    const checking = new Set<string>();
    void taskService.tasks.changed.listen(signal, ({ id, step, conversation }) => {
      if (step !== 'checking') return void checking.delete(id);
      if (conversation && !checking.has(id)) waker.expectMore(conversation);
      return void checking.add(id);
    });
    void flags.changed.listen(signal, () => waker.activity.publish());
    void waker.run(signal);
    void watches.run(signal, log);
  }
  return { wakes, waker, start, operations: { watch: watchOperation(watches, fleet) } };
}
