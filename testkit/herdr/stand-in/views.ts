// The records that replies and events carry. An undefined field is left out, as herdr leaves out empty ones.

import { homedir } from 'node:os';
import { basename } from 'node:path';
import { measure } from './layout.ts';
import type { Pane, Status, Tab, Workspace } from './model.ts';
import { PROTOCOL, VERSION } from './places.ts';
import { activeTab, allPanes, allTabs, focusedPane, isAgent, panesOfTab, panesOfWorkspace, state } from './state.ts';
import { AREA } from './terminal.ts';

const BY_URGENCY: Status[] = ['blocked', 'done', 'working', 'idle'];

export const statusOf = ({ agent }: Pane): Status => (agent.state === 'idle' && !agent.isSeen ? 'done' : agent.state);

export const withoutSpinner = (title: string | undefined) =>
  title?.replace(/^[\u2800-\u28ff·✢✳✶✻✽◐◑◒◓](\s+|$)/u, '').trim() || undefined;

const mostUrgent = (panes: Pane[]) => BY_URGENCY.find((status) => panes.map(statusOf).includes(status)) ?? 'unknown';

export const snapshot = () => ({
  version: VERSION,
  protocol: PROTOCOL,
  focused_workspace_id: state.active?.id,
  focused_tab_id: activeTab()?.id,
  focused_pane_id: focusedPane()?.id,
  workspaces: state.workspaces.map(workspaceView),
  tabs: allTabs().map(tabView),
  panes: allPanes().map(paneView),
  layouts: allTabs().map(layoutView),
  agents: allPanes().filter(isAgent).map(agentView),
});

export const workspaceView = (workspace: Workspace) => ({
  workspace_id: workspace.id,
  number: state.workspaces.indexOf(workspace) + 1,
  label: workspace.label ?? (workspace.cwd === homedir() ? '~' : basename(workspace.cwd)),
  focused: workspace === state.active,
  pane_count: panesOfWorkspace(workspace).length,
  tab_count: workspace.tabs.length,
  active_tab_id: workspace.activeTab.id,
  agent_status: mostUrgent(panesOfWorkspace(workspace)),
});

export const tabView = (tab: Tab) => ({
  tab_id: tab.id,
  workspace_id: tab.workspace.id,
  number: tab.number,
  label: tab.label ?? String(tab.workspace.tabs.indexOf(tab) + 1),
  focused: tab === activeTab(),
  pane_count: panesOfTab(tab).length,
  agent_status: mostUrgent(panesOfTab(tab)),
});

export const paneView = (pane: Pane) => ({ ...sharedFields(pane), label: pane.label, scroll: pane.terminal.scroll() });

export const agentView = (pane: Pane) => ({
  ...sharedFields(pane),
  name: pane.agent.name,
  state_change_seq: pane.agent.stateChangeSeq,
  launch_pending: (pane.agent.launch && !pane.agent.launch.isReady) || undefined,
  interactive_ready: pane.agent.launch?.isReady || undefined,
  screen_detection_skipped: pane.agent.report?.ownsState || undefined,
});

export const statusView = (pane: Pane) => ({
  pane_id: pane.id,
  workspace_id: pane.tab.workspace.id,
  agent_status: statusOf(pane),
  agent: pane.agent.kind,
  title: pane.metadata.title,
  display_agent: pane.metadata.display_agent,
});

const sharedFields = (pane: Pane) => ({
  ...statusView(pane),
  terminal_id: pane.terminal.id,
  tab_id: pane.tab.id,
  focused: pane === focusedPane(),
  cwd: pane.terminal.cwd(),
  foreground_cwd: pane.terminal.foregroundCwd(),
  terminal_title: pane.title,
  terminal_title_stripped: withoutSpinner(pane.title),
  tokens: pane.metadata.tokens,
  agent_session: pane.agent.session,
  revision: pane.revision,
});

export function layoutView(tab: Tab) {
  const nodes = measure(tab.layout);
  return {
    workspace_id: tab.workspace.id,
    tab_id: tab.id,
    zoomed: false,
    area: AREA,
    focused_pane_id: tab.focused.id,
    panes: nodes.flatMap(({ pane, rect }) => (pane ? { pane_id: pane.id, focused: pane === tab.focused, rect } : [])),
    splits: nodes
      .flatMap((node) => (node.pane ? [] : node))
      .map(({ direction, ratio, rect }, index) => ({ id: `split_${index}_root`, direction, ratio, rect })),
  };
}
