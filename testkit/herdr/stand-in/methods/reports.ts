// What hooks tell herdr. Every call answers `ok`, also when the report is discarded.

import { announceUpdate, settle } from '../agent-state.ts';
import { detect } from '../detection.ts';
import { HOOK_DRIVEN, kindNamed } from '../kinds.ts';
import type { Agent, Pane } from '../model.ts';
import type { Params } from '../wire.ts';
import { onPane } from './panes.ts';

const SENDER = {
  source: 'string',
  agent: 'string',
  'seq?': 'number',
  'agent_session_path?': 'string',
  'agent_session_id?': 'string',
} as const;
const STATE = { ...SENDER, state: ['idle', 'working', 'blocked', 'unknown'] } as const;
const METADATA = {
  source: 'string',
  'title?': 'string',
  'display_agent?': 'string',
  'tokens?': 'object',
  'clear_title?': 'boolean',
  'clear_display_agent?': 'boolean',
} as const;

export const reportMethods = {
  'pane.report_agent': onPane(STATE, reportState),
  'pane.report_agent_session': onPane(SENDER, reportSession),
  'pane.clear_agent_authority': onPane({ 'source?': 'string' }, clearAuthority),
  'pane.report_metadata': onPane(METADATA, reportMetadata),
};

function reportState(pane: Pane, params: Params<typeof STATE>) {
  const { source, state } = params;
  const kind = kindNamed(params.agent) ?? params.agent;
  const isOfficial = source === `herdr:${kind}`;
  if (isOfficial && !HOOK_DRIVEN.includes(kind)) return reportSession(pane, params);
  if (isOfficial && !pane.agent.detected) detect(pane);

  const { agent } = pane;
  if (isOfficial && (agent.detected !== kind || !agent.session)) return;
  if (agent.detected && kindNamed(kind) && agent.detected !== kind) return;
  // Once an integration has named the conversation, other sources are ignored.
  if (agent.session && agent.session.source !== source) return;
  if (!isInOrder(agent, params)) return;
  agent.report = { source, kind, state, ownsState: isOfficial };
  settle(pane);
}

function reportSession(pane: Pane, params: Params<typeof SENDER>) {
  const { source, agent: kind, agent_session_path, agent_session_id } = params;
  const path = ['pi', 'omp'].includes(kind) ? agent_session_path : undefined;
  const value = path ?? agent_session_id;
  if (source !== `herdr:${kind}` || !kindNamed(kind) || !value) return;
  if (!pane.agent.detected) detect(pane);

  const { agent } = pane;
  if ((agent.detected && agent.detected !== kind) || !isInOrder(agent, params)) return;
  agent.session = { source, agent: kind, kind: path ? 'path' : 'id', value };
}

/** Once a source has sent a `seq`, each of its reports needs a higher one. */
function isInOrder({ reportSeqs }: Agent, { source, seq }: Params<typeof SENDER>) {
  const last = reportSeqs.get(source);
  if (last !== undefined && (seq === undefined || seq <= last)) return false;
  if (seq !== undefined) reportSeqs.set(source, seq);
  return true;
}

function clearAuthority(pane: Pane, { source }: { source?: string }) {
  if (source !== undefined && pane.agent.report?.source !== source) return;
  pane.agent.report = undefined;
  settle(pane);
}

function reportMetadata(
  pane: Pane,
  { title, display_agent, tokens, clear_title, clear_display_agent }: Params<typeof METADATA>,
) {
  const { metadata } = pane;
  metadata.title = clear_title ? undefined : (title?.slice(0, 80).toWellFormed() ?? metadata.title);
  metadata.display_agent = clear_display_agent ? undefined : (display_agent ?? metadata.display_agent);
  if (!tokens) return;
  metadata.tokens = { ...metadata.tokens, ...tokens };
  pane.revision++;
  announceUpdate(pane);
}
