import type { Pane, Tab, Workspace } from '../model.ts';
import { allTabs, emit, findTab, findWorkspace, focusedPane, panesOfTab, panesOfWorkspace, state } from '../state.ts';
import { addTab, addWorkspace, closePanes, focus, spawnPane, usableFolder } from '../structure.ts';
import { layoutView, paneView, tabView, workspaceView } from '../views.ts';
import { type Method, method, type Params, type Shape } from '../wire.ts';

const CREATE = { 'cwd?': 'string', 'label?': 'string', 'env?': 'object', 'focus?': 'boolean' } as const;
const CREATE_TAB = { ...CREATE, 'workspace_id?': 'string' } as const;

const workspaceInfo = (workspace: Workspace) => ({ type: 'workspace_info', workspace: workspaceView(workspace) });
const tabInfo = (tab: Tab) => ({ type: 'tab_info', tab: tabView(tab) });

const onWorkspace = <const S extends Shape>(
  params: S,
  run: (workspace: Workspace, given: Params<S>) => unknown,
): Method => ({
  params: { workspace_id: 'string', ...params },
  run: (given: Params<S> & { workspace_id: string }) => run(findWorkspace(given.workspace_id), given),
});
const onTab = <const S extends Shape>(params: S, run: (tab: Tab, given: Params<S>) => unknown): Method => ({
  params: { tab_id: 'string', ...params },
  run: (given: Params<S> & { tab_id: string }) => run(findTab(given.tab_id), given),
});

export const workspaceMethods = {
  'workspace.create': method(CREATE, createWorkspace),
  'workspace.list': method({}, () => ({ type: 'workspace_list', workspaces: state.workspaces.map(workspaceView) })),
  'workspace.get': onWorkspace({}, workspaceInfo),
  'workspace.focus': onWorkspace({}, (workspace) => {
    focus(workspace.activeTab.focused);
    return workspaceInfo(workspace);
  }),
  'workspace.rename': onWorkspace({ label: 'string' }, renameWorkspace),
  'workspace.close': onWorkspace({}, (workspace) => close(workspace, panesOfWorkspace(workspace))),

  'tab.create': method(CREATE_TAB, createTab),
  'tab.list': method({ 'workspace_id?': 'string' }, ({ workspace_id }) => ({
    type: 'tab_list',
    tabs: (workspace_id ? findWorkspace(workspace_id).tabs : allTabs()).map(tabView),
  })),
  'tab.get': onTab({}, tabInfo),
  'tab.focus': onTab({}, (tab) => {
    focus(tab.focused);
    return tabInfo(tab);
  }),
  'tab.rename': onTab({ label: 'string' }, renameTab),
  'tab.close': onTab({}, (tab) => {
    emit('tab_closed', { tab_id: tab.id, workspace_id: tab.workspace.id });
    close(tab.workspace, panesOfTab(tab));
  }),
};

/** Closing does not cascade: of all that goes with these panes, only an emptied workspace is announced. */
export function close(workspace: Workspace, panes: Pane[]) {
  if (panes.length === panesOfWorkspace(workspace).length) {
    emit('workspace_closed', { workspace_id: workspace.id, workspace: workspaceView(workspace) });
  }
  closePanes(panes);
}

function createWorkspace({
  cwd = focusedPane()?.terminal.cwd(),
  label,
  env,
  focus: wantsFocus,
}: Params<typeof CREATE>) {
  const workspace = addWorkspace({ label, cwd: usableFolder(cwd) });
  // The first workspace becomes active whatever was asked.
  const created = openTab(workspace, { cwd, env, focus: wantsFocus || !state.active });
  emit('workspace_created', { workspace: workspaceView(workspace) });
  return { type: 'workspace_created', workspace: workspaceView(workspace), ...created };
}

function createTab({ workspace_id, cwd, ...options }: Params<typeof CREATE_TAB>) {
  const workspace = findWorkspace(workspace_id);
  const created = openTab(workspace, { ...options, cwd: cwd ?? workspace.activeTab.focused.terminal.cwd() });
  return { type: 'tab_created', ...created };
}

function openTab(workspace: Workspace, { cwd, env, label, focus: wantsFocus }: Params<typeof CREATE>) {
  const pane = spawnPane(workspace, workspace.nextTab, { cwd, env });
  const tab = addTab(workspace, { pane }, { label });
  if (wantsFocus) focus(pane);
  emit('tab_created', { tab: tabView(tab) });
  emit('pane_created', { pane: paneView(pane) });
  emit('layout_updated', { layout: layoutView(tab) });
  return { tab: tabView(tab), root_pane: paneView(pane) };
}

function renameWorkspace(workspace: Workspace, { label }: { label: string }) {
  workspace.label = label;
  emit('workspace_renamed', { workspace_id: workspace.id, label });
  return workspaceInfo(workspace);
}

function renameTab(tab: Tab, { label }: { label: string }) {
  tab.label = label;
  emit('tab_renamed', { tab_id: tab.id, workspace_id: tab.workspace.id, label });
  return tabInfo(tab);
}
