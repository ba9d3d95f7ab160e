import { limits } from '../core/limits.ts';
import { type HerdrMethod, type HerdrReply, ifMissing, parseReply, type WirePane } from './replies.ts';
import { request, subscribe } from './socket.ts';

// There is no fleet-wide status event, and a subscription for each pane costs herdr 0.4% of a core.
const PANE_EVENTS = ['pane.agent_detected', 'pane.closed', 'pane.exited', 'pane.moved', 'tab.closed'];
const WORKSPACE_EVENTS = ['workspace.renamed', 'workspace.closed'];

// After this long, herdr forgets the agent's name.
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
  /** Rises with each change of status, so a turn between two polls still shows. */
  sequence: number;
  isFocused: boolean;
  isLaunching: boolean;
  /** The agent's integration reports its status, and herdr does not read its screen. */
  isSelfReporting: boolean;
  /** The agent's conversation, if its integration has named it. */
  session: { kind: string; value: string } | undefined;
};

export type PaneProcess = { pid: number; name: string; argv: string[]; cwd?: string };
/** `isUnstarted`: the pane has no terminal, because it has just closed or is waiting to be restored. */
export type Foreground = { leader: number | undefined; processes: PaneProcess[]; isUnstarted?: true };

/** One herdr server, in Clankie's terms. */
export class Herdr {
  readonly socket: string;
  readonly #mapError: (error: unknown) => unknown;

  /** `mapError` rewrites each failure, for a socket that is forwarded from another machine. */
  constructor(socket: string, mapError = (error: unknown) => error) {
    this.socket = socket;
    this.#mapError = mapError;
  }

  /** A pong comes from outside herdr's main loop, so use `isResponding` to check health. */
  async version() {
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
    return this.#call('pane.get', { pane_id: paneId }).then(({ pane }) => toPane(pane), ifMissing('pane_not_found'));
  }

  async findAgent(paneId: string): Promise<Pane | undefined> {
    return this.#call('agent.get', { target: paneId }).then(({ agent }) => toPane(agent), ifMissing('agent_not_found'));
  }

  /** The bottom of the pane's screen. This read never scrolls it. */
  async readScreen(paneId: string) {
    return (await this.#call('pane.read', { pane_id: paneId, source: 'detection' })).read;
  }

  /** Includes scrollback. herdr may scroll the agent's screen to get it, so do this only on request. */
  async readHistory(paneId: string, lines: number) {
    const params = { pane_id: paneId, source: 'recent_unwrapped', lines };
    return (await this.#call('pane.read', params, limits.herdrHistorySeconds)).read;
  }

  /** The last rows with their styles, wherever the owner has scrolled to. A styled read never scrolls. */
  async readStyled(paneId: string, lines: number): Promise<string> {
    return (await this.#call('pane.read', { pane_id: paneId, source: 'recent', format: 'ansi', lines })).read.text;
  }

  // After a restart herdr lists its agents at once, but starts them only when all its screens have been still for 750 ms.
  async foreground(paneId: string): Promise<Foreground> {
    const reply = await this.#call('pane.process_info', { pane_id: paneId }).catch(ifMissing('pane_not_found'));
    if (!reply) return { leader: undefined, processes: [], isUnstarted: true };
    const info = reply.process_info;
    return { leader: info.foreground_process_group_id, processes: info.foreground_processes };
  }

  /** The status that herdr's rules read off the screen, unless the agent reports its own. */
  async guessStatus(paneId: string): Promise<string | undefined> {
    const { explain } = await this.#call('agent.explain', { target: paneId });
    return explain.screen_detection_skipped ? undefined : explain.state;
  }

  /** A bracketed paste with no Enter. herdr does not check what is in the foreground. */
  async paste(paneId: string, text: string): Promise<void> {
    await this.#call('pane.send_input', { pane_id: paneId, text });
  }

  /** Raw bytes. herdr does not check what is in the foreground. */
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

  /** Opens a shell in a new, unfocused workspace. If `cwd` is missing, herdr uses the home folder. */
  async openWorkspace(cwd: string, label: string, env: Record<string, string> = {}): Promise<Pane> {
    return toPane((await this.#call('workspace.create', { cwd, label, env, focus: false })).root_pane);
  }

  /** Types the kind's command into the pane's shell, and returns at once. */
  async startAgent(paneId: string, agent: { name: string; kind: string; args: string[] }): Promise<void> {
    await this.#call('agent.start', { pane_id: paneId, ...agent, timeout_ms: LONGEST_LAUNCH_MS });
  }

  /** Close panes, never workspaces: closing a workspace can close others too. */
  async closePane(paneId: string): Promise<void> {
    await this.#call('pane.close', { pane_id: paneId });
  }

  async notify(title: string, body: string): Promise<void> {
    await this.#call('notification.show', { title, body });
  }

  /** Yields what to read again. herdr replays and drops events without notice, so their content is never used. */
  async *watchChanges(signal: AbortSignal): AsyncGenerator<'panes' | 'workspaces'> {
    const subscriptions = [...PANE_EVENTS, ...WORKSPACE_EVENTS].map((type) => ({ type }));
    for await (const { event } of subscribe(this.socket, 'events.subscribe', { subscriptions }, signal)) {
      if (event) yield String(event).startsWith('workspace') ? 'workspaces' : 'panes';
    }
  }

  async #call<M extends HerdrMethod>(method: M, params = {}, seconds?: number): Promise<HerdrReply<M>> {
    const reply = await request(this.socket, method, params, seconds).catch((error) => {
      throw this.#mapError(error);
    });
    return parseReply(method, reply);
  }
}

function toPane(wire: WirePane): Pane {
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
