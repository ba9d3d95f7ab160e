import { once } from 'node:events';
import { LOCAL } from '../../census/refs.ts';
import { coalesce } from '../../core/coalesce.ts';
import { isOutage } from '../../core/errors.ts';
import { createKeyedQueue } from '../../core/keyed-queue.ts';
import { limits } from '../../core/limits.ts';
import type { Log } from '../../core/log.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import type { FleetAccess } from '../assignments/fleet-access.ts';
import type { TaskHosts } from '../worktrees/task-hosts.ts';
import type { TaskEvent } from './events.ts';
import { inspectResult } from './inspect-result.ts';
import { reduce } from './lifecycle.ts';
import { dependsOnWorktree, isWatched } from './status.ts';
import { isActive } from './tables.ts';
import type { Task } from './task.ts';
import type { TaskStore } from './task-store.ts';

// An uncommitted edit gives no signal, so it is polled for. The wait grows with the age of the result.
const POLL_MS = { shortest: 10_000, longest: 600_000 };

type Watch = {
  stop?(): void;
  timer?: NodeJS.Timeout;
  /** Callers share one running inspection, so queries that time out on a slow machine do not pile up more. */
  inspect(): Promise<void>;
  /** What the last inspection found, and the version of the task that this is true of. */
  found?: { task: Task; events: TaskEvent[] };
  /** How the agent stood when it was last looked at. */
  agentState?: string;
};

export type ResultWatcher = ReturnType<typeof watchResults>;

/** Withdraws an ended task's result when its worktree changes or its agent takes another turn. */
export function watchResults(tasks: TaskStore, hosts: TaskHosts, fleet: FleetAccess, log: Log) {
  const watches = new Map<string, Watch>();
  // One at a time for each machine, so that a start with many ended tasks does not run Git for all at once.
  const enqueue = createKeyedQueue();
  const due = new Set<string>();
  let isClosed = false;

  /** Call for each task after a start, and after each change. */
  function sync(task: Task): void {
    const { id } = task;
    if (!isWatched(task) || isClosed) unwatch(id);
    else if (!watches.has(id)) startWatching(task);
  }

  function startWatching(task: Task): void {
    const { id } = task;
    const watch: Watch = {
      stop: hosts.watchCommits(task.worktree, () => refreshSoon(task)),
      inspect: coalesce(() => inspect(id, watch)),
    };
    watches.set(id, watch);
    function pollLater(): void {
      const age = Date.now() - tasks.require(id).updatedAt;
      const poll = () => refreshSoon(task).then(() => watches.get(id) === watch && pollLater());
      watch.timer = setTimeout(poll, Math.min(Math.max(age, POLL_MS.shortest), POLL_MS.longest)).unref();
    }
    if (dependsOnWorktree(task)) pollLater();
  }

  function unwatch(id: string): void {
    clearTimeout(watches.get(id)?.timer);
    watches.get(id)?.stop?.();
    watches.delete(id);
  }

  async function inspect(id: string, watch: Watch): Promise<void> {
    const task = tasks.require(id);
    if (!isWatched(task) || hosts.isAway(task.worktree)) return;
    try {
      watch.found = { task, events: await inspectResult(task, hosts.of(task), fleet, tasks.find) };
    } catch (error) {
      if (!isOutage(error)) throw error;
    }
  }

  async function inspectAll(given: Task[]): Promise<void> {
    const watched = given.filter(isWatched);
    for (const task of watched) sync(task);
    const rounds = [...Map.groupBy(watched, ({ worktree }) => worktree.machine?.id)].map(([machine, own]) => {
      const round = (async () => {
        for (const { id } of own) await watches.get(id)?.inspect();
      })();
      if (!machine) return round;
      return withDeadline(limits.remoteLookSeconds * 1000, new AbortController().signal, (late) =>
        Promise.race([round, once(late, 'abort')]),
      );
    });
    await Promise.all(rounds);
  }

  function listFindings(task: Task): TaskEvent[] {
    const found = watches.get(task.id)?.found;
    return found?.task === task ? found.events : [];
  }
  const storeFindings = (id: string) => tasks.dispatch(id, ...listFindings(tasks.require(id)));

  async function refreshSoon({ id, worktree }: Task): Promise<void> {
    if (due.has(id)) return;
    due.add(id);
    // A burst of changes gets one inspection.
    await sleep(200);
    await enqueue(worktree.machine?.id ?? LOCAL, async () => {
      due.delete(id);
      await watches.get(id)?.inspect();
      if (watches.has(id)) storeFindings(id);
    }).catch((error) => log.warn({ err: error, task_id: id }, 'cannot look at a worktree'));
  }

  return {
    sync,

    /** For queries: the tasks as they stand now, or as last seen if their machine is away or slow. It stores nothing. */
    async preview(given: Task[]): Promise<Task[]> {
      await inspectAll(given);
      const current = given.map((task) => (isActive(task) ? tasks.require(task.id) : task));
      return current.map((task) => listFindings(task).reduce((each, event) => reduce(each, event, Date.now()), task));
    },

    /** For changes: stores what `preview` would show. */
    async refresh(...ids: string[]): Promise<void> {
      await inspectAll(ids.map((id) => tasks.require(id)));
      for (const id of ids) storeFindings(id);
    },

    /** Call when any agent may have done something. */
    noticeActivity(): void {
      for (const [id, watch] of watches) {
        const task = tasks.require(id);
        const run = task.author.identity && fleet.census.runOf(task.author.identity);
        const state = `${run?.status} ${run?.records?.turn?.ending?.at} ${hosts.isAway(task.worktree)}`;
        if (state !== watch.agentState) void refreshSoon(task);
        watch.agentState = state;
      }
    },

    close(): void {
      isClosed = true;
      for (const id of watches.keys()) unwatch(id);
    },
  };
}
