import type { Options, ResultPromise } from 'execa';
import type { Client } from '../src/client/client.ts';
import type { Places } from '../src/core/places.ts';

type Env = Record<string, string>;
type Backend = { path: string; kind: 'real' | 'stand-in' };
type Program = ResultPromise<{ reject: false }>;

export type Sandbox = {
  root: string;
  home: string;
  bin: string;
  env: Env;
  herdr: Backend;
  runHerdr(args: string[], options?: Options): Program;
  onDispose(cleanup: () => unknown): void;
};
export function chooseHerdr(): Backend;
export function inThrowawayHome(
  herdr: Backend,
  work: (sandbox: Sandbox, signal: AbortSignal) => Promise<number>,
): Promise<void>;

export type Pane = { pane_id: string; workspace_id: string };
export type Herdr = {
  sandbox: Sandbox;
  pid: number;
  call<Result>(method: string, params?: object): Promise<Result>;
  snapshot(): Promise<{ workspaces: { workspace_id: string; label: string }[]; agents: (Pane & { name?: string })[] }>;
  read(paneId: string): Promise<string>;
  addShell(options: { cwd: string; label: string }): Promise<Pane>;
  startAgent(params: object): Promise<unknown>;
  start(): Promise<void>;
  stop(signal: NodeJS.Signals): Promise<void>;
};
export function startHerdr(sandbox: Sandbox): Promise<Herdr>;
export function installPiIntegration(sandbox: Sandbox): Promise<unknown>;

export const LAUNCHER: string;
export type Clankie = {
  env: Env;
  places: Places;
  client: Client;
  run(args: string[], options?: Options): Program;
};
export function addClankie(sandbox: Sandbox, options: { settings: Record<string, unknown> }): Clankie;

export type Message = { role: string; content: string | null | { text?: string }[]; tool_calls?: unknown[] };
export type Request = { messages: Message[]; toolNames: string[]; body: object; headers: Env; aborted: boolean };
export type Said = { text: string } | { tools: { name: string; args: object }[] };
export type Reply = string | { status: number } | (Said & { usage?: { input: number } });
export type Model = { url: string; requests: Request[]; errors: Error[]; close(): Promise<void> };
export function startModel(script: (request: Request) => Promise<Reply>): Promise<Model>;

export type Folder = {
  path: string;
  git(...args: string[]): string;
  read(name: string): string;
  write(files: Env): void;
};
export function inFolder(path: string): Folder;
export function createRepository(path: string, files: Env): Folder;
export function quote(word: string): string;

export const hasSsh: boolean;
export type Remote = {
  sandbox: Sandbox;
  herdr: Herdr;
  sshd: { pid: number };
  relay: { cut(): void; freeze(): void; mend(): void };
};
export function addRemote(local: Sandbox, name: string, options: { herdr: Backend }): Promise<Remote>;

export type Edge = { kill(): Promise<string> };
export type Wire = { url: string; isDown: boolean; drops: 'up' | 'down' | null; cut(): void };
export type Connector = { attempt<Document>(tool: string, input: object): Promise<Document> };
export function startEdge(sandbox: Sandbox): Promise<Edge>;
export function addWire(edge: Edge): Promise<Wire>;
export function enrolDevice(edge: Edge, clankie: Clankie, name: string, url: string): Promise<unknown>;
export function connectTo(edge: Edge): Promise<Connector>;
