// `session.json`, in the shape that herdr writes.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../../quote.ts';
import { resumeCommand } from './kinds.ts';
import { allPanes, decodeNumber, panesOfTab, panesOfWorkspace, state } from './state.ts';
import { addTab, addWorkspace, spawnPane } from './structure.ts';

const file = () => join(state.place.folder, 'session.json');
let written = '';

export function save() {
  // With no workspaces the file goes, and numbering starts again.
  if (state.workspaces.length === 0) {
    written = '';
    return rmSync(file(), { force: true });
  }
  const keys = new Map(allPanes().map((pane, index) => [pane, index + 1]));
  const active = state.workspaces.indexOf(state.active);
  const workspaces = state.workspaces.map((workspace) => savedWorkspace(workspace, keys));
  const text = JSON.stringify({ version: 3, workspaces, active, selected: active }, null, 2);
  if (text === written) return;
  try {
    writeFileSync(`${file()}.tmp`, text);
  } catch (error) {
    // herdr outlives a full disk.
    if (error.code === 'ENOSPC') return;
    throw error;
  }
  renameSync(`${file()}.tmp`, file());
  written = text;
}

const savedWorkspace = (workspace, keys) => ({
  id: workspace.id,
  custom_name: workspace.label ?? null,
  identity_cwd: workspace.cwd,
  public_pane_numbers: Object.fromEntries(panesOfWorkspace(workspace).map((pane) => [keys.get(pane), pane.number])),
  next_public_pane_number: workspace.nextPane,
  public_tab_numbers: workspace.tabs.map((tab) => tab.number),
  next_public_tab_number: workspace.nextTab,
  tabs: workspace.tabs.map((tab) => ({
    custom_name: tab.label ?? null,
    layout: savedLayout(tab.layout, keys),
    panes: Object.fromEntries(panesOfTab(tab).map((pane) => [keys.get(pane), savedPane(pane)])),
    zoomed: false,
    focused: keys.get(tab.focused),
    root_pane: keys.get(panesOfTab(tab)[0]),
  })),
  active_tab: workspace.tabs.indexOf(workspace.activeTab),
});

function savedLayout({ pane, direction, ratio, first, second }, keys) {
  if (pane) return { Pane: keys.get(pane) };
  const children = { first: savedLayout(first, keys), second: savedLayout(second, keys) };
  return { Split: { direction: direction === 'right' ? 'Horizontal' : 'Vertical', ratio, ...children } };
}

const savedPane = ({ terminal, label, agent }) => ({
  cwd: terminal.cwd(),
  label,
  agent_name: agent.name,
  managed_agent_kind: agent.launch?.kind,
  agent_session: agent.session,
});

export function restore() {
  const saved = load();
  if (!saved) return;
  for (const each of saved.workspaces) restoreWorkspace(each);
  state.active = state.workspaces[saved.active] ?? state.workspaces[0];
  // The highest survivor plus one, so a closed workspace's id is issued again.
  state.nextWorkspace = Math.max(0, ...state.workspaces.map(({ id }) => decodeNumber(id.slice(1)))) + 1;
}

function load() {
  try {
    return JSON.parse(readFileSync(file(), 'utf8'));
  } catch {
    return undefined;
  }
}

function restoreWorkspace(saved) {
  const workspace = addWorkspace({ id: saved.id, label: saved.custom_name ?? undefined, cwd: saved.identity_cwd });
  for (const [index, savedTab] of saved.tabs.entries()) {
    const number = saved.public_tab_numbers[index];
    const panes = {};
    for (const [key, savedPane] of Object.entries(savedTab.panes)) {
      panes[key] = spawnPane(workspace, number, { cwd: savedPane.cwd, number: saved.public_pane_numbers[key] });
      panes[key].label = savedPane.label;
      resume(panes[key], savedPane);
    }
    const tab = addTab(workspace, restoreLayout(savedTab.layout, panes), {
      number,
      label: savedTab.custom_name ?? undefined,
    });
    tab.focused = panes[savedTab.focused];
  }
  workspace.activeTab = workspace.tabs[saved.active_tab];
  workspace.nextTab = saved.next_public_tab_number;
  workspace.nextPane = saved.next_public_pane_number;
}

function restoreLayout({ Pane, Split }, panes) {
  if (!Split) return { pane: panes[Pane] };
  const children = { first: restoreLayout(Split.first, panes), second: restoreLayout(Split.second, panes) };
  return { direction: Split.direction === 'Horizontal' ? 'right' : 'down', ratio: Split.ratio, ...children };
}

/** An agent with a known conversation is listed as idle before its process exists, and loses its flags. */
function resume({ agent, terminal }, { agent_session: session, agent_name, managed_agent_kind }) {
  const argv = session && resumeCommand(session);
  if (!argv) return;
  Object.assign(agent, { session, kind: session.agent, resuming: session.agent, state: 'idle', screenState: 'idle' });
  if (managed_agent_kind) Object.assign(agent, { name: agent_name, launch: { kind: session.agent, isReady: true } });
  terminal.write(`${argv.map(quote).join(' ')}\r`);
}
