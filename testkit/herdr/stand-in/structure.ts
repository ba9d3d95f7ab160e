import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { present } from '../../present.ts';
import { newAgent, release, setTitle } from './agent-state.ts';
import { measure, withoutPane } from './layout.ts';
import type { Layout, Pane, Tab, Workspace } from './model.ts';
import { emit, encodeNumber, focusedPane, panesOfTab, state } from './state.ts';
import { openTerminal } from './terminal.ts';

// Creates, removes and focuses workspaces, tabs and panes. Callers announce the change, since herdr's events differ by method.
// The three point at each other, so each is made without its links, which the caller's next call fills in.

export function addWorkspace({
  label,
  cwd,
  id = `w${encodeNumber(state.nextWorkspace++)}`,
}: {
  label: string | undefined;
  cwd: string;
  id?: string;
}) {
  const workspace = { id, label, cwd, tabs: [], nextTab: 1, nextPane: 1 } as Omit<Workspace, 'activeTab'> as Workspace;
  state.workspaces.push(workspace);
  return workspace;
}

export function addTab(
  workspace: Workspace,
  layout: Layout,
  { label, number = workspace.nextTab++ }: { label?: string; number?: number } = {},
) {
  const tab = { id: `${workspace.id}:t${encodeNumber(number)}`, number, label, workspace } as Tab;
  setLayout(tab, layout);
  workspace.tabs.push(tab);
  workspace.activeTab ??= tab;
  return tab;
}

export function setLayout(tab: Tab, layout: Layout) {
  tab.layout = layout;
  for (const { pane, rect } of measure(layout)) {
    if (!pane) continue;
    pane.tab = tab;
    pane.terminal.resize(rect.width, rect.height);
  }
  if (!panesOfTab(tab).includes(tab.focused)) tab.focused = present(panesOfTab(tab)[0], 'pane');
}

export function numberPane(pane: Pane, workspace: Workspace, number = workspace.nextPane++): Pane {
  return Object.assign(pane, { number, id: `${workspace.id}:p${encodeNumber(number)}` });
}

/** Starts a shell. The caller puts the pane into the tab numbered `tabNumber`, which may not exist yet. */
export function spawnPane(
  workspace: Workspace,
  tabNumber: number,
  { cwd, env, number }: { cwd?: string; env?: object; number?: number },
) {
  const pane = numberPane({ agent: newAgent(), revision: 0, metadata: {} } as Pane, workspace, number);
  pane.terminal = openTerminal({
    cwd: usableFolder(cwd),
    env: {
      ...process.env,
      ...(state.place.name !== 'default' && { HERDR_SESSION: state.place.name }),
      ...env,
      COLORTERM: 'truecolor',
      HERDR_ENV: '1',
      HERDR_SOCKET_PATH: state.place.socket,
      HERDR_BIN_PATH: join(import.meta.dirname, 'main.ts'),
      HERDR_WORKSPACE_ID: workspace.id,
      HERDR_TAB_ID: `${workspace.id}:t${encodeNumber(tabNumber)}`,
      HERDR_PANE_ID: pane.id,
    },
    onTitle: (title) => setTitle(pane, title),
    onExit: () => onShellExit(pane),
  });
  return pane;
}

/** A folder that is not there silently becomes the home folder. */
export function usableFolder(cwd: string | undefined) {
  try {
    return cwd && statSync(cwd).isDirectory() ? cwd : homedir();
  } catch {
    return homedir();
  }
}

function onShellExit(pane: Pane) {
  if (pane.agent.detected) release(pane);
  emit('pane_exited', { pane_id: pane.id, workspace_id: pane.tab.workspace.id });
  closePanes([pane]);
}

export function closePanes(panes: Pane[]) {
  for (const pane of panes) {
    pane.isClosed = true;
    pane.terminal.close();
    detach(pane);
  }
  announceFocus();
}

/** Takes a pane out of its tab. An emptied tab goes too, and then an emptied workspace. */
export function detach(pane: Pane) {
  const { tab } = pane;
  const { workspace } = tab;
  const layout = withoutPane(tab.layout, pane);
  if (layout) return setLayout(tab, layout);

  const nextTab = removeFrom(workspace.tabs, tab);
  if (nextTab && workspace.activeTab === tab) workspace.activeTab = nextTab;
  if (nextTab) return;
  const nextWorkspace = removeFrom(state.workspaces, workspace);
  if (state.active === workspace) state.active = nextWorkspace;
}

/** Returns the neighbour that takes the item's place. */
function removeFrom<Item>(list: Item[], item: Item) {
  const index = list.indexOf(item);
  list.splice(index, 1);
  return list[index] ?? list.at(-1);
}

/** Focus marks every pane of the tab as seen, which turns `done` into `idle` with no event. */
export function focus(pane: Pane) {
  pane.tab.focused = pane;
  pane.tab.workspace.activeTab = pane.tab;
  state.active = pane.tab.workspace;
  for (const each of panesOfTab(pane.tab)) each.agent.isSeen = true;
  announceFocus();
}

let announced: string | undefined;

export function announceFocus() {
  const pane = focusedPane();
  if (pane?.id === announced) return;
  announced = pane?.id;
  if (!pane) return;
  const [pane_id, workspace_id] = [pane.id, pane.tab.workspace.id];
  emit('workspace_focused', { workspace_id });
  emit('tab_focused', { tab_id: pane.tab.id, workspace_id });
  emit('pane_focused', { pane_id, workspace_id });
}
