import type { Census } from '../census/census.ts';
import { terminalOf } from '../census/refs.ts';
import type { Store } from '../core/store.ts';
import { statusOf } from '../tasks/status.ts';
import type { Task } from '../tasks/task.ts';
import type { Tasks } from '../tasks/tasks.ts';

/** Keeps the census told which agent works on which task, and how that task stands. */
export function showTasksInCensus(census: Census, tasks: Tasks, store: Store, signal: AbortSignal): void {
  function show(task: Task): void {
    const { id, pin, pane, machine, cleanup } = task;
    const { state, reason } = statusOf(task);
    const terminalId = (pin ?? pane)?.terminalId;
    // An agent that is in the pane after these is somebody else's.
    if (!terminalId || cleanup || reason === 'exited' || reason === 'replaced') census.tasks.remove(id);
    else census.tasks.set({ id, state, reason }, terminalOf({ machine: machine?.id, terminalId }), pin);
  }
  const sql = "SELECT id FROM tasks WHERE closed_at IS NULL AND data ->> 'cleanup' IS NULL ORDER BY position";
  for (const { id } of store.all<{ id: string }>(sql)) show(tasks.require(id));
  void tasks.changed.listen(signal, show);
}
