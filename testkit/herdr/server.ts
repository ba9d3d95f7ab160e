import type { Sandbox } from '../sandbox.ts';
import type { AgentRecord, HerdrLine, HerdrStatus, PaneRecord, ResultOf, Snapshot } from './records.ts';

/** A pane's record, or its id. */
export type PaneOrId = string | { pane_id: string };

/** A running herdr server, and the calls that tests make of it. */
export type HerdrServer = {
  name: string;
  sandbox: Sandbox;
  socket: string;
  /** Where the server really listens. It differs from `socket` while a proxy is in the way. */
  directSocket: string;
  readonly pid: number;
  /** Resolves when the current server exits. */
  readonly exited: Promise<{ code: number | null; signal: NodeJS.Signals | null }>;

  call<Method extends string>(method: Method, params?: object): Promise<ResultOf<Method>>;
  snapshot(): Promise<Snapshot>;
  pane(pane: PaneOrId): Promise<PaneRecord>;
  agent(pane: PaneOrId): Promise<AgentRecord>;

  addShell(options?: { cwd?: string; label?: string }): Promise<PaneRecord>;
  untilStatus(pane: PaneOrId, ...statuses: HerdrStatus[]): Promise<unknown>;
  /** `agent.start`, repeated while the pane's shell is still reading its profile. */
  startAgent(params: {
    name: string;
    kind: string;
    pane_id: string;
    args?: string[];
    timeout_ms?: number;
  }): Promise<unknown>;

  run(pane: PaneOrId, commandLine: string): Promise<void>;
  read(pane: PaneOrId, options?: { source?: string; format?: string; lines?: number }): Promise<string>;
  crashForeground(pane: PaneOrId): Promise<void>;
  /** Resolves once the subscription has started. `events` fills as they come. */
  subscribe(subscriptions: object[]): Promise<{ events: HerdrLine[]; close(): void }>;

  start(): Promise<void>;
  /** Ends the server and waits for it. `stop('SIGKILL')` is a crash. */
  stop(signal?: NodeJS.Signals): Promise<void>;
};
