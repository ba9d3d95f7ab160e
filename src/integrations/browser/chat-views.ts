import { describeWake, takeFitting, type WakeItem, writeSummary } from '../../captain/wakes/summary.ts';
import type { Wake } from '../../captain/wakes/wakes.ts';
import type { Agent } from '../../census/fleet.ts';
import { limits } from '../../core/limits.ts';
import { clip, plural, toPromptJson } from '../../core/text.ts';
import { statusOf } from '../../work/tasks/status.ts';
import type { Uses } from '../shared/context.ts';
import { createJobRecords } from '../workstation/jobs/records.ts';
import { JOB_PREFIX } from './chat-watcher.ts';
import type { BoundChat } from './chats.ts';
import type { ChatMessage } from './messages.ts';
import type { ChatView, MessageView } from './operations.ts';
import type { ChatTables } from './tables.ts';
import { agentsIn, containsFolder, containsTask, isReachable } from './workspaces.ts';

// Wakes that come this close together share a message.
const GATHER_MS = { gap: 700, longest: 10_000 };
// An agent without records counts as finished only after this rest. Wait for it, so that its wake is included.
const RESTING_MS = 5500;
// Every chat's view goes to the browser in one frame, which has a limit.
const LISTED_AGENTS = 20;

type Dependencies = Uses<'store' | 'journal' | 'fleet' | 'taskService' | 'flags' | 'signal'> & ChatTables;

export type ChatViews = ReturnType<typeof createChatViews>;

export function createChatViews({ store, journal, fleet, taskService, flags, signal, wakes, messages }: Dependencies) {
  const jobs = createJobRecords(store, journal);
  /** For each chat whose wakes are coming in, when the first and the last of them did. */
  const bursts = new Map<string, { first: number; last: number }>();

  void wakes.added.listen(signal, (chat) => {
    const now = performance.now();
    for (const [id, { last }] of bursts) if (now - last >= GATHER_MS.gap) bursts.delete(id);
    bursts.set(chat, { first: bursts.get(chat)?.first ?? now, last: now });
  });

  function view(chat: BoundChat): ChatView {
    const { id, address, workspace, automatic, progress, bridge, grants } = chat;
    const message = messages.next(id);
    const items = describe(listWakes(chat, message));
    const busy = listBusy(chat);
    const activity = {
      isPaused: flags.isPaused,
      isBusy: busy.length > 0,
      isBlocked: items.some(isStuck),
      isGathering: isGathering(id),
    };
    const hold = items.length > 0 ? findHold(chat, activity, Date.now()) : null;
    const isWakeDue = items.length > 0 && hold === null;
    const agents = chat.closedAt ? [] : agentsIn(workspace, fleet.census);
    const listed = agents.slice(0, LISTED_AGENTS);
    return {
      ...{ id, address, workspace: workspace.ref, label: workspace.label, closed: chat.closedAt !== null },
      ...{ automatic, progress, bridge, grants, busy, hold },
      reachable: isReachable(workspace, fleet.census),
      agents: listed.map(({ ref, name, kind, status }) => ({ ref, name: clip(name ?? kind ?? ref, 60), status })),
      more_agents: agents.length - listed.length,
      owed: items.length,
      capped: hold === 'capped' || (bridge && chat.rounds >= limits.bridgeRounds),
      due: message ? message.state === 'queued' && (message.kind !== 'wake' || isWakeDue) : isWakeDue,
      message: showMessage(message),
      handoff: showMessage(messages.handoffOf(id)),
      delivered: chat.delivered,
    };
  }

  /** Assigns wakes to a message, and returns its text. Call inside a transaction. */
  function compose(chat: BoundChat, message: ChatMessage): string {
    const all = listWakes(chat, message);
    const live = all.filter((wake) => describe([wake]).length > 0);
    wakes.remove(all.filter((wake) => !live.includes(wake)));
    const taken = takeFitting(live, (wake) => describe([wake])[0]);
    // A message that is sent again may no longer have room for all its wakes.
    wakes.claim(live, null);
    wakes.claim(taken, message.id);

    const items = describe(taken);
    const busy = listBusy(chat);
    const state = items.some(isStuck) ? 'is blocked' : busy.length > 0 ? 'has made progress' : 'has settled';
    const isLast = chat.inARow + 1 >= limits.chatMessagesInARow;
    const notes = [
      busy.length > 0 && `Still going: ${busy.join(', ')}.`,
      live.length > taken.length && `${live.length - taken.length} more will follow.`,
      chat.dropped > 0 && `${plural(chat.dropped, 'older update')} went untold.`,
      isLast && 'No more automatic messages will come until the owner writes.',
    ].filter((note) => note !== false);
    return `[Clankie ${message.id}] ${describeWorkspace(chat)} ${state}.\n${writeSummary(items, notes)}`;
  }

  function isGathering(chat: string): boolean {
    const [burst, now] = [bursts.get(chat), performance.now()];
    return !!burst && now - burst.last < GATHER_MS.gap && now - burst.first < GATHER_MS.longest;
  }

  /** A message that has to be sent again keeps its wakes, and takes in those that came since. */
  function listWakes({ id }: BoundChat, message: ChatMessage | undefined): Wake[] {
    return [...(message?.state === 'queued' ? wakes.list(id, message.id) : []), ...wakes.list(id, null)];
  }

  function describe(pending: Wake[]): WakeItem[] {
    const items = pending.flatMap((wake) =>
      wake.subject.startsWith(JOB_PREFIX)
        ? describeJob(wake)
        : (describeWake(wake, { taskService, decisions: fleet.decisions }) ?? []),
    );
    return [...new Map(items.map((item) => [JSON.stringify(item.fields(200)), item])).values()];
  }

  function listBusy({ workspace, closedAt }: BoundChat): string[] {
    if (closedAt) return [];
    // An unreachable workspace may still be busy.
    if (!isReachable(workspace, fleet.census)) return ['its session, which is out of reach'];
    const tasks = taskService.tasks.active.filter(
      (task) => containsTask(workspace, task) && ['queued', 'working', 'checking'].includes(statusOf(task).state),
    );
    // An older job may be a server, which never ends.
    const youngest = Date.now() - limits.chatJobMinutes * 60_000;
    const running = jobs.running().filter((job) => containsFolder(workspace, job.root));
    const counts = {
      agent: agentsIn(workspace, fleet.census).filter(isAtWork).length,
      task: tasks.length,
      job: running.filter(({ started_at }) => Date.parse(started_at) > youngest).length,
    };
    return Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : []));
  }

  return { view, compose };
}

export const describeWorkspace = ({ workspace: { label, ref } }: BoundChat): string =>
  `Workspace ${label ? `${toPromptJson(label)} (${ref})` : ref}`;

const isStuck = (item: WakeItem) => item.isAsking || Object(item.fields(0)).state === 'blocked';

const isAtWork = ({ status, evidence, since }: Agent) =>
  status === 'working' ||
  (status !== 'blocked' && evidence !== 'records' && Date.now() - Date.parse(since) < RESTING_MS);

function describeJob({ subject, news }: Wake): WakeItem {
  const fields = () => ({ job: subject.slice(JOB_PREFIX.length), outcome: news?.outcome });
  return { headline: subject, fingerprint: subject, isAsking: false, fields };
}

function showMessage(message: ChatMessage | undefined): MessageView | null {
  if (!message || message.state === 'delivered' || message.state === 'dropped') return null;
  return { id: message.id, kind: message.kind, state: message.state, attempt: message.attempt?.token ?? null };
}

type ChatActivity = Record<'isPaused' | 'isBusy' | 'isBlocked' | 'isGathering', boolean>;

function findHold(chat: BoundChat, activity: ChatActivity, now: number): ChatView['hold'] {
  if (!chat.automatic) return 'off';
  if (activity.isPaused) return 'paused';
  if (chat.inARow >= limits.chatMessagesInARow) return 'capped';
  const isProgressDue = chat.progress && now - (chat.wokenAt ?? 0) >= limits.chatProgressMinutes * 60_000;
  if (activity.isBusy && !activity.isBlocked && !isProgressDue) return 'busy';
  return activity.isGathering ? 'gathering' : null;
}
