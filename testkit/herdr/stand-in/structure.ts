import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { newAgent, release, setTitle } from './agent-state.ts';
import { measure, withoutPane } from './layout.ts';
import { activeTab, emit, encodeNumber, focusedPane, panesOfTab, state } from './state.ts';
import { openTerminal } from './terminal.ts';

// Creates, removes and focuses workspaces, tabs and panes. Callers announce the change, each in its own uneven way.

export function addWorkspace({ label, cwd, id = `w${encodeNumber(state.nextWorkspace++)}` }) {
  const workspace = { id, label, cwd, tabs: [], activeTab: undefined, nextTab: 1, nextPane: 1 };
  state.workspaces.push(workspace);
  return workspace;
}

export function addTab(workspace, layout, { label, number = workspace.nextTab++ } = {}) {
  const tab = { id: `${workspace.id}:t${encodeNumber(number)}`, number, label, workspace };
  setLayout(tab, layout);
  workspace.tabs.push(tab);
  workspace.activeTab ??= tab;
  return tab;
}

export function setLayout(tab, layout) {
  tab.layout = layout;
  for (const { pane, rect } of measure(layout)) {
    if (!pane) continue;
    pane.tab = tab;
    pane.terminal.resize(rect.width, rect.height);
  }
  if (!panesOfTab(tab).includes(tab.focused)) tab.focused = panesOfTab(tab)[0];
}

export function numberPane(pane, workspace, number = workspace.nextPane++) {
  return Object.assign(pane, { number, id: `${workspace.id}:p${encodeNumber(number)}` });
}

/** Starts a shell. The caller puts the pane into the tab numbered `tabNumber`, which may not exist yet. */
export function spawnPane(workspace, tabNumber, { cwd, env, number }) {
  const pane = numberPane({ agent: newAgent(), revision: 0, metadata: {} }, workspace, number);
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
export function usableFolder(cwd) {
  try {
    return statSync(cwd).isDirectory() ? cwd : homedir();
  } catch {
    return homedir();
  }
}

function onShellExit(pane) {
  if (pane.agent.detected) release(pane);
  emit('pane_exited', { pane_id: pane.id, workspace_id: pane.tab.workspace.id });
  closePanes([pane]);
}

export function closePanes(panes) {
  for (const pane of panes) {
    pane.isClosed = true;
    pane.terminal.close();
    detach(pane);
  }
  announceFocus();
}

/** Takes a pane out of its tab. An emptied tab goes too, and then an emptied workspace. */
export function detach(pane) {
  const { tab } = pane;
  const { workspace } = tab;
  const layout = withoutPane(tab.layout, pane);
  if (layout) return setLayout(tab, layout);

  const nextTab = removeFrom(workspace.tabs, tab);
  if (workspace.activeTab === tab) workspace.activeTab = nextTab;
  if (nextTab) return;
  const nextWorkspace = removeFrom(state.workspaces, workspace);
  if (state.active === workspace) state.active = nextWorkspace;
}

/** Returns the neighbour that takes the item's place. */
function removeFrom(list, item) {
  const index = list.indexOf(item);
  list.splice(index, 1);
  return list[index] ?? list.at(-1);
}

/** Focus marks every pane of the tab as seen, which turns `done` into `idle` with no event. */
export function focus(pane) {
  pane.tab.focused = pane;
  pane.tab.workspace.activeTab = pane.tab;
  state.active = pane.tab.workspace;
  for (const each of panesOfTab(pane.tab)) each.agent.isSeen = true;
  announceFocus();
}

let announced = null;

export function announceFocus() {
  const pane_id = focusedPane()?.id;
  if (pane_id === announced) return;
  announced = pane_id;
  if (!pane_id) return;
  const workspace_id = state.active.id;
  emit('workspace_focused', { workspace_id });
  emit('tab_focused', { tab_id: activeTab().id, workspace_id });
  emit('pane_focused', { pane_id, workspace_id });
}
