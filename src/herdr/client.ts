import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { parseResult, request, subscribe } from './socket.ts';

// herdr adds fields and values between releases, so only the ids are required.
const text = z.string().optional().catch(undefined);

const flag = z.boolean().catch(false);
const done = z.unknown();

const paneSchema = z.object({
  pane_id: z.string(),
  terminal_id: z.string(),
  workspace_id: text,
  name: text,
  agent: text,
  agent_status: text,
  cwd: text,
  foreground_cwd: text,
  title: text,
  terminal_title_stripped: text,
  state_change_seq: z.number().catch(0),
  focused: flag,
  launch_pending: flag,
  screen_detection_skipped: flag,
  agent_session: z.object({ kind: z.string(), value: z.string() }).optional().catch(undefined),
});

const replies = {
  ping: z.object({ version: text, protocol: z.number().optional().catch(undefined) }),
  'agent.list': z.object({ agents: z.array(paneSchema) }),
  'workspace.list': z.object({ workspaces: z.array(z.object({ workspace_id: z.string(), label: text })) }),
  'pane.get': z.object({ pane: paneSchema }),
  'agent.get': z.object({ agent: paneSchema }),
  'agent.explain': z.object({ explain: z.object({ state: text, screen_detection_skipped: flag }) }),
  'pane.process_info': z.object({
    process_info: z.object({
      foreground_process_group_id: z.number().optional().catch(undefined),
      foreground_processes: z
        .array(
          z.object({ pid: z.number(), name: z.string().catch(''), argv: z.array(z.string()).catch([]), cwd: text }),
        )
        .catch([]),
    }),
  }),
  'pane.list': z.object({ panes: z.array(paneSchema) }),
  'workspace.create': z.object({ root_pane: paneSchema }),
  'agent.start': done,
  'pane.close': done,
  'notification.show': done,
  'pane.send_input': done,
  'pane.send_text': done,
  'agent.prompt': done,
  'agent.send_keys': done,
  'agent.focus': done,
  'pane.read': z.object({ read: z.object({ text: z.string(), truncated: z.boolean().catch(false) }) }),
};

// There is no fleet-wide status event, and a subscription for each pane costs herdr 0.4% of a core.
const SHAPE_EVENTS = ['pane.agent_detected', 'pane.closed', 'pane.exited', 'pane.moved', 'tab.closed'];
const WORKSPACE_EVENTS = ['workspace.renamed', 'workspace.closed'];

// Past this, herdr forgets the agent's name.
const LONGEST_LAUNCH_MS = 300_000;

export type Pane = {
  paneId: string;
  terminalId: string;
  workspaceId: string | null;
  name: string | null;
  kind: string | null;
  status: string;
  title: string | null;
  cwd: string | null;
  /** Rises with each change of status, so a turn between two looks still shows. */
  sequence: number;
  isFocused: boolean;
  isLaunching: boolean;
  /** The agent's integration reports its status, and herdr does not read its screen. */
  isSelfReporting: boolean;
  /** The agent's conversation, if its integration has named it. */
  session: { kind: string; value: string } | undefined;
};

export type PaneProcess = { pid: number; name: string; argv: string[]; cwd?: string };
/** `isUnstarted`: herdr has no terminal for the pane, which has just closed or waits to be brought back. */
export type Foreground = { leader: number | undefined; processes: PaneProcess[]; isUnstarted?: true };

/** One herdr server, in Clankie's terms. */
export class Herdr {
  readonly socket: string;
  readonly #explain: (error: unknown) => unknown;

  /** `explain` sees each failure, and gives what is thrown. It is for a socket that stands in for a distant one. */
  constructor(socket: string, explain = (error: unknown) => error) {
    this.socket = socket;
    this.#explain = explain;
  }

  /** A pong comes from outside herdr's main loop, so it proves no health. `answers` does. */
  async version(): Promise<{ version: string | null; protocol: number | null }> {
    const { version = null, protocol = null } = await this.#call('ping');
    return { version, protocol };
  }

  isResponding(): Promise<boolean> {
    return this.listAgents().then(
      () => true,
      () => false,
    );
  }

  async listAgents(): Promise<Pane[]> {
    return (await this.#call('agent.list')).agents.map(toPane);
  }

  async listWorkspaceLabels(): Promise<Map<string, string>> {
    const { workspaces } = await this.#call('workspace.list');
    return new Map(workspaces.map(({ workspace_id, label }) => [workspace_id, label ?? workspace_id]));
  }

  /** Also finds a pane by the id that it had before a move. */
  async findPane(paneId: string): Promise<Pane | undefined> {
    return this.#call('pane.get', { pane_id: paneId }).then(({ pane }) => toPane(pane), orMissing('pane_not_found'));
  }

  async findAgent(paneId: string): Promise<Pane | undefined> {
    return this.#call('agent.get', { target: paneId }).then(({ agent }) => toPane(agent), orMissing('agent_not_found'));
  }

  /** The bottom of the pane's screen. This read never scrolls it. */
  async readScreen(paneId: string): Promise<{ text: string; truncated: boolean }> {
    return (await this.#call('pane.read', { pane_id: paneId, source: 'detection' })).read;
  }

  /** Scrollback too. herdr may scroll the agent's screen to get it, so only do this when asked. */
  async readHistory(paneId: string, lines: number): Promise<{ text: string; truncated: boolean }> {
    const params = { pane_id: paneId, source: 'recent_unwrapped', lines };
    return (await this.#call('pane.read', params, limits.herdrHistorySeconds)).read;
  }

  /** The last rows with their styles, wherever the owner has scrolled to. A styled read never scrolls. */
  async readStyled(paneId: string, lines: number): Promise<string> {
    return (await this.#call('pane.read', { pane_id: paneId, source: 'recent', format: 'ansi', lines })).read.text;
  }

  // After a restart herdr lists its agents at once, but starts them only when all its screens have been still for 750 ms.
  async foreground(paneId: string): Promise<Foreground> {
    const reply = await this.#call('pane.process_info', { pane_id: paneId }).catch(orMissing('pane_not_found'));
    if (!reply) return { leader: undefined, processes: [], isUnstarted: true };
    const info = reply.process_info;
    return { leader: info.foreground_process_group_id, processes: info.foreground_processes };
  }

  /** The status that herdr's rules read off the screen, unless the agent reports its own. */
  async guessStatus(paneId: string): Promise<string | undefined> {
    const { explain } = await this.#call('agent.explain', { target: paneId });
    return explain.screen_detection_skipped ? undefined : explain.state;
  }

  /** A bracketed paste with no Enter. herdr does not check who is listening. */
  async paste(paneId: string, text: string): Promise<void> {
    await this.#call('pane.send_input', { pane_id: paneId, text });
  }

  /** Bytes as they are. herdr does not check who is listening. */
  async sendRaw(paneId: string, text: string): Promise<void> {
    await this.#call('pane.send_text', { pane_id: paneId, text });
  }

  /** herdr refuses keys unless an agent is in the foreground. */
  async press(paneId: string, keys: readonly string[]): Promise<void> {
    await this.#call('agent.send_keys', { target: paneId, keys });
  }

  /** A paste, and Enter 300 ms later whatever has happened meanwhile. */
  async prompt(paneId: string, text: string): Promise<void> {
    await this.#call('agent.prompt', { target: paneId, text });
  }

  async focus(paneId: string): Promise<void> {
    await this.#call('agent.focus', { target: paneId });
  }

  async listPanes(workspaceId?: string): Promise<Pane[]> {
    return (await this.#call('pane.list', { workspace_id: workspaceId })).panes.map(toPane);
  }

  /** A shell in a workspace of its own, out of the owner's way. herdr takes a missing folder for the home. */
  async openWorkspace(cwd: string, label: string, env: Record<string, string> = {}): Promise<Pane> {
    return toPane((await this.#call('workspace.create', { cwd, label, env, focus: false })).root_pane);
  }

  /** Types the kind's command into the pane's shell, and returns at once. */
  async startAgent(paneId: string, agent: { name: string; kind: string; args: string[] }): Promise<void> {
    await this.#call('agent.start', { pane_id: paneId, ...agent, timeout_ms: LONGEST_LAUNCH_MS });
  }

  /** Never the workspace: closing one of those can take others with it. */
  async closePane(paneId: string): Promise<void> {
    await this.#call('pane.close', { pane_id: paneId });
  }

  async notify(title: string, body: string): Promise<void> {
    await this.#call('notification.show', { title, body });
  }

  /** Says when to look again. Events are replayed and dropped without notice, so their content is never used. */
  async *watchChanges(signal: AbortSignal): AsyncGenerator<'panes' | 'workspaces'> {
    const subscriptions = [...SHAPE_EVENTS, ...WORKSPACE_EVENTS].map((type) => ({ type }));
    for await (const { event } of subscribe(this.socket, 'events.subscribe', { subscriptions }, signal)) {
      if (event) yield String(event).startsWith('workspace') ? 'workspaces' : 'panes';
    }
  }

  async #call<Method extends keyof typeof replies>(
    method: Method,
    params = {},
    seconds: number = limits.herdrCallSeconds,
  ): Promise<z.infer<(typeof replies)[Method]>> {
    const reply = await request(this.socket, method, params, seconds).catch((error) => {
      throw this.#explain(error);
    });
    return parseResult<unknown>(method, replies[method], reply) as z.infer<(typeof replies)[Method]>;
  }
}

function toPane(wire: z.infer<typeof paneSchema>): Pane {
  return {
    paneId: wire.pane_id,
    terminalId: wire.terminal_id,
    workspaceId: wire.workspace_id ?? null,
    name: wire.name ?? null,
    kind: wire.agent ?? null,
    status: wire.agent_status ?? 'unknown',
    title: wire.title ?? wire.terminal_title_stripped ?? null,
    cwd: wire.foreground_cwd ?? wire.cwd ?? null,
    sequence: wire.state_change_seq,
    isFocused: wire.focused,
    isLaunching: wire.launch_pending,
    isSelfReporting: wire.screen_detection_skipped,
    session: wire.agent_session,
  };
}

const orMissing = (herdrCode: string) => (error: unknown) => {
  if (error instanceof ClankieError && error.details.herdr_code === herdrCode) return undefined;
  throw error;
};
