import { ClankieError } from '../../core/errors.ts';
import { Topic } from '../../core/topic.ts';
import { withDeadline } from '../../core/waiting.ts';
import { type LiveFacts, report, summarise, type TaskReport, type TaskSummary } from './report.ts';
import type { Task } from './task.ts';
import type { TaskStore } from './task-store.ts';

/** Tasks as the rest of the service sees them. */
export class TaskService {
  /** Fires when a task has changed, or Clankie was paused or unpaused. */
  readonly changed = new Topic();
  readonly tasks: TaskStore;
  readonly #readLiveFacts: () => LiveFacts;

  constructor(tasks: TaskStore, readLiveFacts: () => LiveFacts) {
    this.tasks = tasks;
    this.#readLiveFacts = readLiveFacts;
  }

  summarise(tasks: Task[]): TaskSummary[] {
    const live = this.#readLiveFacts();
    return tasks.map((task) => summarise(task, live));
  }

  summaryOf(task: Task | string): TaskSummary {
    return summarise(typeof task === 'string' ? this.tasks.require(task) : task, this.#readLiveFacts());
  }

  report(task: Task): TaskReport {
    return report(task, this.#readLiveFacts());
  }

  /** Gives the task as soon as `isDone` holds, or as it is when the time is up. */
  async waitUntil(current: Task, seconds: number, signal: AbortSignal, isDone: (task: Task) => boolean): Promise<Task> {
    let task = current;
    if (isDone(task)) return task;
    await withDeadline(seconds * 1000, signal, (scope) =>
      this.tasks.changed.until(scope, (changed) => {
        if (changed.id === task.id) task = changed;
        return isDone(task);
      }),
    );
    if (!signal.aborted || isDone(task)) return task;
    throw new ClankieError('service_lost', 'The wait was cut short.', {
      hint: `The task is safe. Run \`clankie task show ${task.id}\`.`,
    });
  }
}
