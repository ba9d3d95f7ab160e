// `session.json`, in the shape that herdr writes.

import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { present } from '../../present.ts';
import { quote } from '../../quote.ts';
import { resumeCommand } from './kinds.ts';
import type { AgentSession, Layout, Pane, Workspace } from './model.ts';
import { allPanes, decodeNumber, panesOfTab, panesOfWorkspace, state } from './state.ts';
import { addTab, addWorkspace, spawnPane } from './structure.ts';

type SavedWorkspace = ReturnType<typeof savedWorkspace>;
type SavedLayout =
  { Pane: number } | { Split: { direction: string; ratio: number; first: SavedLayout; second: SavedLayout } };
type SavedPane = {
  cwd: string;
  label?: string;
  agent_name?: string;
  managed_agent_kind?: string;
  agent_session?: AgentSession;
};
/** Gives the number that stands for a pane throughout the file. */
type KeyOf = (pane: Pane) => number;

const file = () => join(state.place.folder, 'session.json');
let written = '';

export function save() {
  // With no workspaces the file goes, and numbering starts again.
  if (state.workspaces.length === 0) {
    written = '';
    return rmSync(file(), { force: true });
  }
  const keys = new Map(allPanes().map((pane, index) => [pane, index + 1]));
  const keyOf: KeyOf = (pane) => present(keys.get(pane), 'key of the pane');
  const active = state.workspaces.indexOf(present(state.active, 'active workspace'));
  const workspaces = state.workspaces.map((workspace) => savedWorkspace(workspace, keyOf));
  const text = JSON.stringify({ version: 3, workspaces, active, selected: active }, null, 2);
  if (text === written) return;
  try {
    writeFileSync(`${file()}.tmp`, text);
  } catch (error) {
    // herdr outlives a full disk.
    if ((error as NodeJS.ErrnoException).code === 'ENOSPC') return;
    throw error;
  }
  renameSync(`${file()}.tmp`, file());
  written = text;
}

const savedWorkspace = (workspace: Workspace, keyOf: KeyOf) => ({
  id: workspace.id,
  custom_name: workspace.label ?? null,
  identity_cwd: workspace.cwd,
  public_pane_numbers: Object.fromEntries(panesOfWorkspace(workspace).map((pane) => [keyOf(pane), pane.number])),
  next_public_pane_number: workspace.nextPane,
  public_tab_numbers: workspace.tabs.map((tab) => tab.number),
  next_public_tab_number: workspace.nextTab,
  tabs: workspace.tabs.map((tab) => ({
    custom_name: tab.label ?? null,
    layout: savedLayout(tab.layout, keyOf),
    panes: Object.fromEntries(panesOfTab(tab).map((pane) => [keyOf(pane), savedPane(pane)])),
    zoomed: false,
    focused: keyOf(tab.focused),
    root_pane: panesOfTab(tab).map(keyOf)[0],
  })),
  active_tab: workspace.tabs.indexOf(workspace.activeTab),
});

function savedLayout(node: Layout, keyOf: KeyOf): SavedLayout {
  if (node.pane) return { Pane: keyOf(node.pane) };
  const children = { first: savedLayout(node.first, keyOf), second: savedLayout(node.second, keyOf) };
  return {
    Split: { direction: node.direction === 'right' ? 'Horizontal' : 'Vertical', ratio: node.ratio, ...children },
  };
}

const savedPane = ({ terminal, label, agent }: Pane): SavedPane => ({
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

function load(): { workspaces: SavedWorkspace[]; active: number } | undefined {
  try {
    return JSON.parse(readFileSync(file(), 'utf8'));
  } catch {
    return undefined;
  }
}

function restoreWorkspace(saved: SavedWorkspace) {
  const workspace = addWorkspace({ id: saved.id, label: saved.custom_name ?? undefined, cwd: saved.identity_cwd });
  for (const [index, savedTab] of saved.tabs.entries()) {
    const number = present(saved.public_tab_numbers[index], 'number of the tab');
    const panes = new Map<number, Pane>();
    for (const [key, savedPane] of Object.entries(savedTab.panes)) {
      const pane = spawnPane(workspace, number, { cwd: savedPane.cwd, number: saved.public_pane_numbers[key] });
      pane.label = savedPane.label;
      resume(pane, savedPane);
      panes.set(Number(key), pane);
    }
    const paneOf = (key: number) => present(panes.get(key), `pane ${key}`);
    const tab = addTab(workspace, restoreLayout(savedTab.layout, paneOf), {
      number,
      label: savedTab.custom_name ?? undefined,
    });
    tab.focused = paneOf(savedTab.focused);
  }
  workspace.activeTab = present(workspace.tabs[saved.active_tab], 'active tab');
  workspace.nextTab = saved.next_public_tab_number;
  workspace.nextPane = saved.next_public_pane_number;
}

function restoreLayout(saved: SavedLayout, paneOf: (key: number) => Pane): Layout {
  if ('Pane' in saved) return { pane: paneOf(saved.Pane) };
  const { Split } = saved;
  const children = { first: restoreLayout(Split.first, paneOf), second: restoreLayout(Split.second, paneOf) };
  return { direction: Split.direction === 'Horizontal' ? 'right' : 'down', ratio: Split.ratio, ...children };
}

/** An agent with a known conversation is listed as idle before its process exists, and loses its flags. */
function resume({ agent, terminal }: Pane, { agent_session: session, agent_name, managed_agent_kind }: SavedPane) {
  const argv = session && resumeCommand(session);
  if (!session || !argv) return;
  Object.assign(agent, { session, kind: session.agent, resuming: session.agent, state: 'idle', screenState: 'idle' });
  if (managed_agent_kind) Object.assign(agent, { name: agent_name, launch: { kind: session.agent, isReady: true } });
  terminal.write(`${argv.map(quote).join(' ')}\r`);
}
