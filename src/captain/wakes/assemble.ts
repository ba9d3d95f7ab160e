import { raiseAlert } from '../../core/alerts.ts';
import type { FleetAccess } from '../../work/assignments/fleet-access.ts';
import type { Conversations } from '../conversations.ts';
import { Waker, type WakerDependencies } from './waker.ts';
import { Wakes } from './wakes.ts';
import { watchOperation } from './watch-operation.ts';
import { Watches } from './watches.ts';

// The deadline for a prompt whose sender waited for it, and so set none.
const PROMPT_SECONDS = 7200;

export type WakeDependencies = Omit<WakerDependencies, 'wakes' | 'decisions'> & {
  fleet: FleetAccess;
  conversations: Conversations;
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
      if (step === 'checking' && conversation && !checking.has(id)) waker.expectMore(conversation);
      if (step === 'checking') checking.add(id);
      else checking.delete(id);
    });
    void flags.changed.listen(signal, () => waker.activity.publish());
    void waker.run(signal);
    void watches.run(signal, log);
  }
  return { wakes, waker, start, operations: { watch: watchOperation(watches, fleet) } };
}
