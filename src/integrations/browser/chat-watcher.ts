import { watchOperation } from '../../captain/wakes/watch-operation.ts';
import type { Agent } from '../../census/fleet.ts';
import { LOCAL, terminalOf } from '../../census/refs.ts';
import { BROWSER } from '../../core/callers.ts';
import { coalesce } from '../../core/coalesce.ts';
import { ClankieError } from '../../core/errors.ts';
import type { EventFields } from '../../core/events.ts';
import { limits } from '../../core/limits.ts';
import type { Uses } from '../shared/context.ts';
import type { BoundChat } from './chats.ts';
import type { ChatTables } from './tables.ts';
import type { WorkspaceTracker } from './workspace-tracker.ts';
import { agentsIn, containsFolder, containsTask, isReachable, machineOf, workspaceRefOf } from './workspaces.ts';

export const JOB_PREFIX = 'job ';

type Dependencies = Uses<'store' | 'journal' | 'fleet' | 'taskService' | 'signal'> & ChatTables;

export const describeJobEnd = ({ exit_code, signal }: EventFields['job.ended']): string =>
  exit_code === null ? (signal ?? 'lost') : `exit ${exit_code}`;

export type ChatWatcher = ReturnType<typeof createChatWatcher>;

/** Watches the agents, tasks and jobs of each chat's workspace, and stores a wake for each result. */
export function createChatWatcher(deps: Dependencies, tracker: WorkspaceTracker) {
  const { store, journal, fleet, taskService, signal, chats, wakes, watches } = deps;
  const syncs = new Map<string, () => Promise<void>>();

  const listOpenChats = () => chats.list().filter(({ closedAt }) => !closedAt);
  journal.onAppend('task.news', ({ task_id }) => {
    const task = taskService.tasks.require(task_id);
    for (const { id, workspace } of listOpenChats()) if (containsTask(workspace, task)) wakes.add(id, task_id, null);
  });
  journal.onAppend('job.ended', (job) => {
    const news = { agent: job.session_id, outcome: describeJobEnd(job) };
    for (const { id, workspace } of job.awaited ? [] : listOpenChats())
      if (containsFolder(workspace, job.root)) wakes.add(id, JOB_PREFIX + job.session_id, news);
    chats.publishChange();
  });

  /** A machine that hangs delays no other. */
  async function sync(): Promise<void> {
    const all = chats.list();
    for (const { id } of all) trim(id);
    const machines = new Set(all.map(({ workspace }) => machineOf(workspace.ref)));
    await Promise.all([...machines].map(syncMachine));
  }

  function syncMachine(machine: string): Promise<void> {
    const listOwn = () => chats.list().filter(({ workspace }) => machineOf(workspace.ref) === machine);
    const coalesced =
      syncs.get(machine) ??
      coalesce(async () => {
        if (listOwn().some(({ closedAt }) => !closedAt)) await tracker.refreshIfStale(machine).catch(ignoreRefusal);
        for (const chat of listOwn()) await watchAgents(chat);
      });
    syncs.set(machine, coalesced);
    return coalesced();
  }

  async function watchAgents(chat: BoundChat): Promise<void> {
    const existing = watches.list(chat.id);
    const watched = new Map(existing.map(({ agent, subject }) => [agent && terminalOf(agent.identity), subject]));
    for (const { terminal_id, ref } of fleet.census.current().agents) {
      const subject = watched.get(terminal_id);
      if (subject && workspaceRefOf(ref) !== chat.workspace.ref) watches.remove(chat.id, subject);
    }
    if (chat.closedAt || !isReachable(chat.workspace, fleet.census)) return;
    for (const agent of agentsIn(chat.workspace, fleet.census)) {
      // A task's agent is reported through its task.
      const hasTask = agent.name !== null && taskService.tasks.find(agent.name) !== undefined;
      if (!hasTask && !watched.has(agent.terminal_id)) await watch(chat, agent).catch(ignoreRefusal);
    }
  }

  async function watch({ id, boundAt }: BoundChat, { ref, name, status, since, machine }: Agent): Promise<void> {
    const call = { caller: { ...BROWSER, conversation: id }, signal };
    const plan = await watchOperation(watches, fleet).plan({ target: ref, until: 'exit' }, call);
    // herdr reuses ids, so check that this is still the chat's workspace.
    await tracker.refreshIfStale(machine);
    store.transaction(() => {
      if (!('commit' in plan) || chats.find(id)?.closedAt !== null) return;
      plan.commit('');
      // The agent started and finished unwatched, as it can while the service is down.
      const agent = machine === LOCAL ? (name ?? ref) : ref;
      if (status === 'done' && Date.parse(since) > boundAt) wakes.add(id, agent, { agent, outcome: 'finished' });
    });
  }

  function trim(id: string): void {
    const surplus = wakes.list(id, null).slice(0, -limits.chatWakes);
    if (surplus.length === 0) return;
    store.transaction(() => {
      wakes.remove(surplus);
      chats.update(id, { dropped: chats.get(id).dropped + surplus.length });
    });
  }

  return { sync, syncMachine };
}

/** The agent has just left, or its machine is unreachable. The next change in the fleet brings a retry. */
function ignoreRefusal(error: unknown): void {
  if (!(error instanceof ClankieError)) throw error;
}
