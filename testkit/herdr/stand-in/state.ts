import { refuse } from './errors.ts';
import type { EventFields, Layout, Pane, ServerEvent, Tab, Workspace } from './model.ts';
import { type Place, placeOf } from './places.ts';

const RING_SIZE = 512;
const DIGITS = '123456789ABCDEFGHJKMNPQRSTVWXYZ0';

type ServerState = {
  place: Place;
  isStopping: boolean;
  workspaces: Workspace[];
  active?: Workspace;
  nextWorkspace: number;
  stateChangeSeq: number;
  /** Ids from before a move to another workspace. `pane.*` calls honour them and `agent.*` calls do not. */
  aliases: Map<string, Pane>;
  ring: ServerEvent[];
  lastEvent: number;
};

/** A process is one server, so its state is a module. */
export const state: ServerState = {
  place: placeOf('default'),
  isStopping: false,
  workspaces: [],
  nextWorkspace: 1,
  stateChangeSeq: 0,
  aliases: new Map(),
  ring: [],
  lastEvent: 0,
};

export function emit(type: string, fields: EventFields) {
  state.ring.push({ number: ++state.lastEvent, type, fields });
  if (state.ring.length > RING_SIZE) state.ring.shift();
}

export const eventsAfter = (number: number) =>
  state.ring.slice(Math.max(0, state.ring.length - (state.lastEvent - number)));

/** Bijective base 32: the tenth is `A`, the 32nd `0` and the 33rd `11`. */
export const encodeNumber = (number: number): string =>
  number === 0 ? '' : encodeNumber(Math.floor((number - 1) / 32)) + DIGITS[(number - 1) % 32];

export const decodeNumber = (text: string) =>
  [...text].reduce((number, digit) => number * 32 + DIGITS.indexOf(digit) + 1, 0);

export const panesOfLayout = (node: Layout): Pane[] =>
  node.pane ? [node.pane] : [...panesOfLayout(node.first), ...panesOfLayout(node.second)];
export const panesOfTab = (tab: Tab) => panesOfLayout(tab.layout);
export const panesOfWorkspace = (workspace: Workspace) => workspace.tabs.flatMap(panesOfTab);
export const allTabs = () => state.workspaces.flatMap((workspace) => workspace.tabs);
export const allPanes = () => allTabs().flatMap(panesOfTab);
export const activeTab = () => state.active?.activeTab;
export const focusedPane = () => activeTab()?.focused;

export function findWorkspace(id: string | undefined) {
  if (id === undefined) return state.active ?? refuse('workspace_not_found', 'no active workspace');
  // A bare number is an old way to name a position in the list.
  const found = /^\d+$/.test(id) ? state.workspaces[Number(id) - 1] : state.workspaces.find((each) => each.id === id);
  return found ?? refuse('workspace_not_found', `workspace ${id} not found`);
}

export const findTab = (id: string) =>
  allTabs().find((tab) => tab.id === id) ?? refuse('tab_not_found', `tab ${id} not found`);

export const paneWithId = (id: string) => allPanes().find((pane) => pane.id === id);

export function findPane(id: string | undefined) {
  const pane = id === undefined ? focusedPane() : (paneWithId(id) ?? state.aliases.get(id));
  return pane && !pane.isClosed ? pane : refuse('pane_not_found', `pane ${id} not found`);
}

export const isAgent = ({ agent }: Pane) => Boolean(agent.kind ?? agent.name);

export function findAgent(target: string) {
  const pane = allPanes().find((each) => isAgent(each) && (each.id === target || each.agent.name === target));
  return pane ?? refuse('agent_not_found', `agent target ${target} not found`);
}
