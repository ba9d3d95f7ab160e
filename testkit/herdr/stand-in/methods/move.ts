import { withoutPane, withPane } from '../layout.ts';
import type { Pane } from '../model.ts';
import { emit, findPane, findTab, findWorkspace, state } from '../state.ts';
import { addTab, addWorkspace, announceFocus, detach, focus, numberPane, setLayout } from '../structure.ts';
import { layoutView, paneView, tabView, workspaceView } from '../views.ts';
import { check, type Params } from '../wire.ts';

export const MOVE = { destination: 'object', 'focus?': 'boolean' } as const;
const DESTINATION = {
  type: ['tab', 'new_tab', 'new_workspace'],
  'tab_id?': 'string',
  'target_pane_id?': 'string',
  'ratio?': 'number',
  'workspace_id?': 'string',
  'label?': 'string',
  'tab_label?': 'string',
} as const;
const IN_TAB = { tab_id: 'string', split: ['right', 'down'] } as const;

type Changes = {
  previous_workspace_id: string;
  closed_tab_id?: string;
  closed_workspace_id?: string;
  created_tab?: object;
  created_workspace?: object;
};

/** A pane that changes workspace gets a new id. Its terminal, process and environment stay as they were. */
export function move(pane: Pane, params: Params<typeof MOVE>) {
  const destination = check(params.destination, DESTINATION);
  if (destination.type === 'tab') check(destination, IN_TAB);
  const from = pane.tab;
  const previous = { previous_pane_id: pane.id, previous_workspace_id: from.workspace.id, previous_tab_id: from.id };
  if (destination.tab_id === from.id) return result(pane, { changed: false, reason: 'same_tab', ...previous });

  const tabSurvives = Boolean(withoutPane(from.layout, pane));
  // Placed before it is detached, so that a move within its own workspace never leaves that empty.
  const to = place(pane, destination);
  detach(Object.assign(pane, { tab: from }));
  pane.tab = to;
  if (to.workspace !== from.workspace) {
    state.aliases.set(pane.id, pane);
    numberPane(pane, to.workspace);
  }
  if (params.focus) focus(pane);
  announceFocus();

  const changes = {
    ...previous,
    closed_tab_id: tabSurvives ? undefined : from.id,
    closed_workspace_id: state.workspaces.includes(from.workspace) ? undefined : from.workspace.id,
    created_tab: destination.type === 'tab' ? undefined : tabView(to),
    created_workspace: destination.type === 'new_workspace' ? workspaceView(to.workspace) : undefined,
  };
  const source_layout = tabSurvives ? layoutView(from) : undefined;
  announce(pane, changes, source_layout);
  return result(pane, { changed: true, ...changes, source_layout });
}

function place(pane: Pane, destination: Params<typeof DESTINATION>) {
  const { type, target_pane_id, ratio, workspace_id, label, tab_label } = destination;
  if (type === 'new_workspace') {
    return addTab(addWorkspace({ label, cwd: pane.terminal.cwd() }), { pane }, { label: tab_label });
  }
  if (type === 'new_tab') return addTab(findWorkspace(workspace_id ?? pane.tab.workspace.id), { pane }, { label });
  const { tab_id, split } = check(destination, IN_TAB);
  const tab = findTab(tab_id);
  const target = target_pane_id ? findPane(target_pane_id) : undefined;
  setLayout(tab, withPane(tab.layout, target?.tab === tab ? target : tab.focused, pane, split, ratio));
  return tab;
}

function announce(pane: Pane, changes: Changes, sourceLayout: object | undefined) {
  const { closed_tab_id, closed_workspace_id, created_tab, created_workspace, previous_workspace_id } = changes;
  if (closed_tab_id) emit('tab_closed', { tab_id: closed_tab_id, workspace_id: previous_workspace_id });
  if (closed_workspace_id) emit('workspace_closed', { workspace_id: closed_workspace_id });
  if (created_workspace) emit('workspace_created', { workspace: created_workspace });
  if (created_tab) emit('tab_created', { tab: created_tab });
  emit('pane_moved', { ...changes, pane: paneView(pane) });
  if (sourceLayout) emit('layout_updated', { layout: sourceLayout });
  emit('layout_updated', { layout: layoutView(pane.tab) });
}

const result = (pane: Pane, fields: object) => ({
  type: 'pane_move',
  move_result: {
    ...fields,
    pane: paneView(pane),
    target_layout: layoutView(pane.tab),
    focused_pane_id: pane.tab.focused.id,
  },
});
