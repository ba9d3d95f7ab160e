import { ClankieError } from '../core/errors.ts';
import type { Flags } from '../core/flags.ts';
import { Topic } from '../core/topic.ts';
import { withDeadline } from '../core/waiting.ts';
import type { Decisions } from '../delivery/decisions.ts';
import type { Drift } from './drift.ts';
import type { Queue } from './queue.ts';
import { type Live, report, summarise, type TaskReport, type TaskSummary } from './report.ts';
import type { Task } from './task.ts';
import type { Tasks } from './tasks.ts';

type Parts = { tasks: Tasks; drift: Drift; queue: Queue; decisions: Decisions; flags: Flags };

/** Tasks as callers see them. */
export class Desk {
  /** Fires when a task has changed, or Clankie was paused or unpaused. */
  readonly changed = new Topic();
  readonly tasks: Tasks;
  readonly drift: Drift;
  readonly flags: Flags;
  readonly #live: () => Live;

  constructor({ tasks, drift, queue, decisions, flags }: Parts) {
    this.tasks = tasks;
    this.drift = drift;
    this.flags = flags;
    this.#live = () => ({ decisionOf: (subject) => decisions.about(subject)?.id, waitOf: queue.explain() });
  }

  summarise(tasks: Task[]): TaskSummary[] {
    const live = this.#live();
    return tasks.map((task) => summarise(task, live));
  }

  summaryOf(id: string): TaskSummary {
    return summarise(this.tasks.require(id), this.#live());
  }

  report(task: Task): TaskReport {
    return report(task, this.#live());
  }

  /** Gives the task as soon as `isDone` holds, or as it is when the time is up. */
  async await(id: string, seconds: number, signal: AbortSignal, isDone: (task: Task) => boolean): Promise<Task> {
    let task = this.tasks.require(id);
    if (isDone(task)) return task;
    await withDeadline(seconds * 1000, signal, (scope) =>
      this.tasks.changed.until(scope, (changed) => {
        if (changed.id === id) task = changed;
        return isDone(task);
      }),
    );
    if (!signal.aborted || isDone(task)) return task;
    throw new ClankieError('service_lost', 'The wait was cut short.', {
      hint: `The task is safe. Run \`clankie task show ${id}\`.`,
    });
  }
}
