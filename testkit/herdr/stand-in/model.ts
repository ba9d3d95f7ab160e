// What the server keeps. Workspaces hold tabs, and tabs hold a layout of panes.
import type { Terminal } from './terminal.ts';

export const STATUSES = ['idle', 'working', 'blocked', 'done', 'unknown'] as const;
export type Status = (typeof STATUSES)[number];
/** `done` is never stored: it is `idle` that nobody has seen. */
export type AgentState = Exclude<Status, 'done'>;

export type Workspace = {
  id: string;
  label: string | undefined;
  cwd: string;
  tabs: Tab[];
  activeTab: Tab;
  nextTab: number;
  nextPane: number;
};

export type Tab = {
  id: string;
  number: number;
  label: string | undefined;
  workspace: Workspace;
  layout: Layout;
  focused: Pane;
};

export type Direction = 'right' | 'down';
export type Layout =
  { pane: Pane } | { pane?: undefined; direction: Direction; ratio: number; first: Layout; second: Layout };

export type Pane = {
  id: string;
  number: number;
  tab: Tab;
  terminal: Terminal;
  agent: Agent;
  revision: number;
  metadata: { title?: string; display_agent?: string; tokens?: object };
  label?: string;
  title?: string;
  isClosed?: boolean;
};

/** The conversation that an integration has reported. */
export type AgentSession = { source: string; agent: string; kind: 'path' | 'id'; value: string };

export type Agent = {
  /** `kind` and `state` are what is published. They follow `report` if there is one, else `detected` and `screenState`. */
  kind?: string;
  state: AgentState;
  isSeen: boolean;
  stateChangeSeq: number;
  name?: string;
  launch?: { kind: string; isReady: boolean; readyAfter: number; deadline: number };
  session?: AgentSession;
  report?: { source: string; kind: string; state: AgentState; ownsState: boolean };
  reportSeqs: Map<string, number>;
  /** The kind that a restored pane is about to run. */
  resuming?: string;

  detected?: string;
  screenState: AgentState;
  isStarting?: boolean;
  /** The foreground process group at the last check, which is trusted until `recheckAt`. */
  group?: number;
  recheckAt: number;
  graceEnds: number;
  /** The terminal's version when its screen was last read. */
  readVersion?: number;
  idleSince?: number;
};

/** The fields of an event that the server reads back. */
export type EventFields = {
  pane_id?: string;
  previous_pane_id?: string;
  pane?: { pane_id: string };
  agent_status?: Status;
  final_status?: Status;
  released?: boolean;
  title?: string;
  display_agent?: string;
  [other: string]: unknown;
};
export type ServerEvent = { number: number; type: string; fields: EventFields };
