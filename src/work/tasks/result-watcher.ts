import { once } from 'node:events';
import { coalesce } from '../../core/coalesce.ts';
import { isOutage } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Log } from '../../core/log.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { FleetAccess } from '../assignments/fleet-access.ts';
import type { TaskHosts } from '../worktrees/task-hosts.ts';
import type { TaskEvent } from './events.ts';
import { inspectResult } from './inspect-result.ts';
import { reduce } from './lifecycle.ts';
import { isWatched } from './status.ts';
import type { Task } from './task.ts';
import type { TaskStore } from './task-store.ts';

type Watch = {
  stop?(): void;
  /** Callers share one running inspection, so queries that time out on a slow machine do not pile up more. */
  inspect(): Promise<void>;
  /** What the last inspection found, and the version of the task that this is true of. */
  found?: { task: Task; events: TaskEvent[] };
  /** How the agent stood when it was last looked at. */
  agentState?: string;
};

/**
 * Withdraws an ended task's result when its worktree changes or its agent takes another turn. It looks at each commit,
 * when the agent does anything, and before the task is shown, changed or built on, so a quiet task costs nothing.
 */
export class ResultWatcher {
  readonly #tasks: TaskStore;
  readonly #hosts: TaskHosts;
  readonly #fleet: FleetAccess;
  readonly #log: Log;
  readonly #watches = new Map<string, Watch>();
  readonly #due = new Map<string | undefined, Set<string>>();
  #isClosed = false;

  constructor(tasks: TaskStore, hosts: TaskHosts, fleet: FleetAccess, log: Log) {
    this.#tasks = tasks;
    this.#hosts = hosts;
    this.#fleet = fleet;
    this.#log = log;
  }

  /** For queries: the tasks as they stand now, or as last seen if their machine is away or slow. It stores nothing. */
  async preview(tasks: Task[]): Promise<Task[]> {
    await this.#inspectAll(tasks);
    return tasks.map((given) => {
      const task = isWatched(given) ? this.#tasks.require(given.id) : given;
      return this.#listFindings(task).reduce((each, event) => reduce(each, event, Date.now()), task);
    });
  }

  /** For changes: stores what `preview` would show. */
  async refresh(...ids: string[]): Promise<void> {
    await this.#inspectAll(ids.map((id) => this.#tasks.require(id)));
    for (const id of ids) this.#store(id);
  }

  /** Call for each task after a start, and after each change. */
  sync(task: Task): void {
    const { id } = task;
    if (!isWatched(task) || this.#isClosed) {
      this.#watches.get(id)?.stop?.();
      this.#watches.delete(id);
    } else if (!this.#watches.has(id)) {
      const stop = this.#hosts.watchCommits(task.worktree, () => this.#refreshSoon(task));
      const watch: Watch = { stop, inspect: coalesce(() => this.#inspect(id, watch)) };
      this.#watches.set(id, watch);
    }
  }

  /** Call when any agent may have done something. */
  noticeActivity(): void {
    for (const [id, watch] of this.#watches) {
      const task = this.#tasks.require(id);
      const run = task.author.identity && this.#fleet.census.runOf(task.author.identity);
      const state = `${run?.inferred?.status} ${run?.records?.turn?.ending?.at} ${this.#hosts.isAway(task.worktree)}`;
      if (state !== watch.agentState) this.#refreshSoon(task);
      watch.agentState = state;
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const { stop } of this.#watches.values()) stop?.();
    this.#watches.clear();
  }

  async #inspectAll(tasks: Task[]): Promise<void> {
    const byMachine = Map.groupBy(tasks.filter(isWatched), ({ worktree }) => worktree.machine?.id);
    const rounds = [...byMachine].map(([machine, own]) => {
      const round = (async () => {
        for (const { id } of own) await this.#watches.get(id)?.inspect();
      })();
      if (!machine) return round;
      return withDeadline(limits.remoteLookSeconds * 1000, new AbortController().signal, (late) =>
        Promise.race([round, once(late, 'abort')]),
      );
    });
    await Promise.all(rounds);
  }

  async #inspect(id: string, watch: Watch): Promise<void> {
    const task = this.#tasks.require(id);
    if (!isWatched(task) || this.#hosts.isAway(task.worktree)) return;
    try {
      watch.found = { task, events: await inspectResult(task, this.#hosts.of(task), this.#fleet, this.#tasks.find) };
    } catch (error) {
      if (!isOutage(error)) throw error;
    }
  }

  #listFindings(task: Task): TaskEvent[] {
    const found = this.#watches.get(task.id)?.found;
    return found?.task === task ? found.events : [];
  }

  #store(id: string): void {
    this.#tasks.dispatch(id, ...this.#listFindings(this.#tasks.require(id)));
  }

  // One at a time for each machine, so that a start with many ended tasks does not run Git for all at once.
  #refreshSoon({ id, worktree: { machine } }: Task): void {
    const due = this.#due.get(machine?.id) ?? new Set();
    this.#due.set(machine?.id, due);
    if (due.size === 0) setTimeout(() => this.#drain(due), 200).unref();
    due.add(id);
  }

  async #drain(due: Set<string>): Promise<void> {
    for (const id of due) {
      due.delete(id);
      await this.#watches
        .get(id)
        ?.inspect()
        .then(() => this.#isClosed || this.#store(id))
        .catch((error) => this.#log.warn({ err: error, task_id: id }, 'cannot look at a worktree'));
    }
  }
}
