import { setTimeout as sleep } from 'node:timers/promises';
import { refuse } from './errors.ts';
import { type Pane, type ServerEvent, STATUSES, type Status } from './model.ts';
import { eventsAfter, isAgent, state } from './state.ts';
import { PASS_INTERVAL_MS } from './subscriptions.ts';
import { agentView } from './views.ts';
import type { Client } from './wire.ts';

export type WaitOptions = { until?: string[]; timeout_ms?: number };
type WatchOptions = {
  statuses: readonly string[];
  afterSeq?: number;
  timeoutMs: number;
  /** Whether a status that came and went between two passes counts. */
  takesPassingStatus?: boolean;
  onTimeout?: () => never;
};

const SETTLED = ['idle', 'done', 'blocked'];
const STALL_MS = 5000;

// Both waits resolve with an agent record, or with undefined if the client left.

export async function waitForStatus(pane: Pane, { until, timeout_ms = Infinity }: WaitOptions, client: Client) {
  const statuses = until?.length ? until : SETTLED;
  const now = agentView(pane);
  if (statuses.includes(now.agent_status)) return now;
  return watch(pane, client, { statuses, timeoutMs: timeout_ms, takesPassingStatus: true });
}

/** Unless the agent was already working, its state must first be seen to change. */
export async function waitForTurn(pane: Pane, { until, timeout_ms = Infinity }: WaitOptions, client: Client) {
  const statuses = until?.length ? until : SETTLED;
  const deadline = Date.now() + timeout_ms;
  const { agent_status, state_change_seq: afterSeq } = agentView(pane);

  if (agent_status !== 'working') {
    const stalled = () => refuse('agent_prompt_stalled', `no state change was seen within ${STALL_MS} ms`);
    const onTimeout = timeout_ms > STALL_MS ? stalled : undefined;
    const timeoutMs = Math.min(timeout_ms, STALL_MS);
    const changed = await watch(pane, client, { statuses: STATUSES, afterSeq, timeoutMs, onTimeout });
    if (!changed || statuses.includes(changed.agent_status)) return changed;
  }
  return watch(pane, client, { statuses, afterSeq, timeoutMs: deadline - Date.now() });
}

/** Checks only after an event about the pane, so a closed tab or workspace goes unnoticed until the deadline. */
async function watch(
  pane: Pane,
  client: Client,
  { statuses, afterSeq = -1, timeoutMs, takesPassingStatus, onTimeout = timedOut }: WatchOptions,
) {
  const initial = agentView(pane);
  const deadline = Date.now() + timeoutMs;
  const isAboutPane = ({ fields }: ServerEvent) =>
    (fields.previous_pane_id ?? fields.pane_id ?? fields.pane?.pane_id) === initial.pane_id;

  for (let cursor = state.lastEvent; ; ) {
    await sleep(PASS_INTERVAL_MS);
    if (client.hasLeft) return undefined;
    const events = eventsAfter(cursor).filter((event) => event.type !== 'pane_focused' && isAboutPane(event));
    cursor = state.lastEvent;

    let passing: Status | undefined;
    for (const { type, fields } of events) {
      // An exit satisfies the wait, on the record from when the wait began.
      if (fields.released && fields.final_status && statuses.includes(fields.final_status)) {
        return { ...initial, agent_status: fields.final_status };
      }
      if (fields.released || ['pane_moved', 'pane_closed', 'pane_exited'].includes(type)) notRunning();
      if (takesPassingStatus && fields.agent_status && statuses.includes(fields.agent_status))
        passing = fields.agent_status;
    }

    const isLate = Date.now() >= deadline;
    if (events.length === 0 && !isLate) continue;
    if (pane.isClosed || !isAgent(pane)) notRunning();
    const current = agentView(pane);
    if (passing) return { ...current, agent_status: passing };
    if (statuses.includes(current.agent_status) && current.state_change_seq > afterSeq) return current;
    if (isLate) onTimeout();
  }
}

const timedOut = () => refuse('timeout', 'timed out waiting for agent status');
const notRunning = () => refuse('agent_not_running', 'agent is no longer running in the target pane');
