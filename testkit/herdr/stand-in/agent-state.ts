import type { Agent, AgentState, Pane } from './model.ts';
import { activeTab, emit, state } from './state.ts';
import { paneView, statusOf, statusView, withoutSpinner } from './views.ts';

export const STARTUP_GRACE_MS = 3000;

export const newAgent = (): Agent => ({
  state: 'unknown',
  isSeen: true,
  stateChangeSeq: 0,
  reportSeqs: new Map(),
  screenState: 'unknown',
  recheckAt: 0,
  graceEnds: 0,
});

export function acquire({ agent }: Pane, kind: string) {
  if (agent.report?.kind !== kind) agent.report = undefined;
  if (agent.session?.agent !== kind) agent.session = undefined;
  if (!agent.resuming) agent.screenState = 'unknown';
  Object.assign(agent, { detected: kind, isStarting: true, resuming: undefined, readVersion: undefined });
  agent.graceEnds = Date.now() + STARTUP_GRACE_MS;
}

/** Publishes whatever has changed. */
export function settle(pane: Pane) {
  const { agent } = pane;
  const kind = agent.report?.kind ?? agent.detected ?? agent.resuming;
  const next = agent.report?.state ?? agent.screenState;
  const isNewKind = kind !== agent.kind;
  const isNewState = next !== agent.state;
  // The first idle is start-up, even after work.
  const isStartup = agent.isStarting || (agent.launch && !agent.launch.isReady);
  if (isNewState) changeState(pane, next, !isStartup && (agent.state !== 'unknown' || !isNewKind));
  if (next === 'idle') agent.isStarting = false;
  agent.kind = kind;

  if (isNewKind) emit('pane_agent_detected', { ...idsOf(pane), agent: kind });
  if (isNewKind || isNewState) emit('pane_agent_status_changed', statusView(pane));
  advanceLaunch(pane);
}

/** There is no failed state: an exit is published as a finish, and the pane stays `done` until the next look. */
export function release(pane: Pane) {
  const { agent } = pane;
  const { kind, name } = agent;
  if (agent.state !== 'idle') {
    changeState(pane, 'idle', true);
    emit('pane_agent_status_changed', statusView(pane));
  }
  const { isSeen, stateChangeSeq } = agent;
  pane.agent = { ...newAgent(), state: 'idle', screenState: 'idle', isSeen, stateChangeSeq };
  emit('pane_agent_detected', { ...idsOf(pane), agent: kind, released: true, final_status: statusOf(pane) });
  if (name) announceUpdate(pane);
}

function changeState(pane: Pane, next: AgentState, isFinish: boolean) {
  const { agent } = pane;
  if (next !== 'idle') agent.isSeen = true;
  else if (isFinish) agent.isSeen = pane.tab === activeTab();
  agent.state = next;
  agent.stateChangeSeq = ++state.stateChangeSeq;
}

function advanceLaunch(pane: Pane) {
  const { agent } = pane;
  const { launch } = agent;
  if (!launch || launch.isReady) return;
  const isExpected = agent.kind === launch.kind;
  if (isExpected && agent.state === 'blocked') Object.assign(launch, { readyAfter: 0, deadline: Infinity });

  if ((agent.kind && !isExpected) || Date.now() >= launch.deadline) {
    // The name is dropped and the process is left running.
    Object.assign(agent, { name: undefined, launch: undefined });
    announceUpdate(pane);
  } else if (isExpected && agent.state === 'idle' && Date.now() >= launch.readyAfter) {
    launch.isReady = true;
    announceUpdate(pane);
  }
}

export function setTitle(pane: Pane, title: string) {
  const isNew = withoutSpinner(title) !== withoutSpinner(pane.title);
  pane.title = title || undefined;
  if (!isNew) return;
  pane.revision++;
  announceUpdate(pane);
}

export const announceUpdate = (pane: Pane) => emit('pane_updated', { pane: paneView(pane) });

const idsOf = (pane: Pane) => ({ pane_id: pane.id, workspace_id: pane.tab.workspace.id });
