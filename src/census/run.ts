import { type AgentKind, type AgentProcess, type AgentScreen, type OwnStatus, SCREEN_ROWS } from '../agents/kind.ts';
import { coalesce } from '../core/coalesce.ts';
import { type ClankieError, isOutage } from '../core/errors.ts';
import { Topic } from '../core/topic.ts';
import type { Herdr, Pane } from '../herdr/client.ts';
import type { Host, ProcessIdentity } from '../hosts/host.ts';
import type { AgentStatus } from './fleet.ts';
import { findAgentProcess, hasExited, identifyProcess, isSameProcess } from './process.ts';
import { formatRef, type SessionAddress, terminalOf } from './refs.ts';
import { RunRecords, sourceKey } from './run-records.ts';
import { endingDelayMs, type InferredStatus, inferStatus, looksIdle, STILL_MS, type StatusInputs } from './status.ts';

// How long herdr's status, as last polled, can trail the screen and the records.
export const HERDR_LAG_MS = 2500;
// The record of an ending is written a moment before the spinner is erased, and that of a tool call before its dialog is drawn.
const REDRAW_MS = 120;
const MIN_GAP_MS = 40;
const RELOCATE_GAP_MS = 1000;

export type RunDependencies = {
  address: SessionAddress;
  kind: AgentKind | undefined;
  herdr: Herdr;
  host: Host;
  siblingsOf(run: AgentRun): AgentProcess[];
  onInspected(run: AgentRun): void;
};

/** What is known about the agent in one terminal, from its process, its records, its screen and herdr. */
export class AgentRun {
  /** Fires when its records may have changed, and when it has left the fleet. */
  readonly activity = new Topic();
  readonly kind: AgentKind | undefined;
  readonly address: SessionAddress;
  /** Its `terminal_id` in the fleet. */
  readonly terminal: string;
  pane: Pane;
  process: (ProcessIdentity & { argv: string[]; cwd: string }) | undefined;
  /** herdr lists it as idle after a restart, and has not started it yet. */
  isUnstarted = false;
  records: RunRecords | undefined;
  ansi = '';
  screen: AgentScreen | undefined;
  inferred: InferredStatus | undefined;
  ownStatus: OwnStatus | undefined;
  /** At the last inspection: how long the screen and the records had been unchanged. */
  unchangedMs = 0;
  /** The session that herdr reports, if the records have since been found not to match it. */
  foreignSession: string | undefined;
  /** At the last inspection: how long the agent had looked idle. */
  idleMs = 0;
  /** Set if an outage cut the last inspection short. The other fields are then older. */
  outage: ClankieError | undefined;
  readonly #deps: RunDependencies;
  #idleSince: number | undefined;
  #changedAt = performance.now();
  #locatedSession: string | undefined;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #createdAt = Date.now();
  #locatedAt = Number.NEGATIVE_INFINITY;
  #isLocationDue = true;
  #endedAt = Number.NEGATIVE_INFINITY;
  #isUnseen = false;
  #isClosed = false;

  constructor(pane: Pane, deps: RunDependencies) {
    this.pane = pane;
    this.kind = deps.kind;
    this.address = deps.address;
    this.terminal = terminalOf({ ...deps.address, terminalId: pane.terminalId });
    this.#deps = deps;
  }

  get ref(): string {
    return formatRef(this.address, this.pane.paneId);
  }

  get status(): AgentStatus {
    return this.inferred?.status ?? 'unknown';
  }

  get isIdle(): boolean {
    return this.status === 'idle' || this.status === 'done';
  }

  /** herdr's name for the conversation, if the records confirm it or are unreadable. */
  get session(): string | undefined {
    const reported = this.pane.session?.value;
    const isBelieved = !this.kind || this.records?.problem || (reported && this.records?.isIn(reported));
    return isBelieved ? reported : undefined;
  }

  /** herdr never ends a launch while it thinks the agent is blocked, and a visible command line can cause that. */
  get isLaunching(): boolean {
    const isFalselyBlocked = this.pane.status === 'blocked' && this.screen?.box === 'empty' && !this.screen.dialog;
    return this.pane.isLaunching && !isFalselyBlocked;
  }

  get agentProcess(): AgentProcess | undefined {
    return this.process && { ...this.process, session: this.session ? this.pane.session : undefined };
  }

  /** Applies herdr's latest view of the pane. Returns whether the run needs inspecting. */
  update(pane: Pane): boolean {
    const before = this.pane;
    this.pane = pane;
    const isSeen = pane.isFocused || (before.status === 'done' && pane.status === 'idle');
    const wasUnseen = this.#isUnseen;
    if (isSeen) this.#isUnseen = false;
    const isNewSession = pane.session?.value !== before.session?.value;
    this.#isLocationDue ||= isNewSession;
    const hasMoved = isNewSession || pane.status !== before.status || pane.sequence !== before.sequence;
    return hasMoved || (isSeen && wasUnseen) || this.outage !== undefined;
  }

  /** Reads everything again, and never throws. `relocate` also searches for the records again. */
  inspect({ relocate = false } = {}): Promise<void> {
    this.#isLocationDue ||= relocate;
    return this.#inspectSoon();
  }

  /** The sweep's cheap check. */
  async inspectIfChanged(): Promise<void> {
    if (!this.kind) return;
    if (!this.process || (await this.#readScreen().catch(() => '')) !== this.ansi)
      await this.inspect({ relocate: true });
  }

  close(): void {
    this.#isClosed = true;
    this.records?.close();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.activity.publish();
  }

  readonly #inspectSoon = coalesce(async () => {
    if (this.#isClosed) return;
    try {
      await this.#inspect();
    } catch (error) {
      if (!isOutage(error)) throw error;
      this.outage = error;
      this.#idleSince = undefined;
      this.#isLocationDue = true;
      return;
    }
    this.outage = undefined;
    if (!this.#isClosed) this.#deps.onInspected(this);
  });

  async #inspect(): Promise<void> {
    await this.#identify().catch(fallBack(undefined));
    if (this.pane.isLaunching) await this.#askIfLaunched().catch(fallBack(undefined));
    let hasSteps = await this.#readRecords().catch(fallBack(false));
    const { pane, kind } = this;
    const ansi = kind || pane.status === 'blocked' ? await this.#readScreen().catch(fallBack('')) : '';
    if (ansi !== this.ansi || !this.screen) this.screen = ansi ? kind?.readScreen(ansi) : undefined;
    if (hasSteps || ansi !== this.ansi) this.#changedAt = performance.now();
    this.unchangedMs = performance.now() - this.#changedAt;
    this.ansi = ansi;
    if (await this.records?.confirm(ansi).catch(fallBack(false)))
      hasSteps = await this.#readRecords().catch(fallBack(false));
    const located = this.#locatedSession;
    this.foreignSession = located && !this.records?.isIn(located) ? located : undefined;
    this.ownStatus =
      this.agentProcess && (await kind?.readOwnStatus?.(this.#deps.host, this.agentProcess).catch(fallBack(undefined)));
    this.#infer(await this.#weighHerdr(pane, this.ownStatus), hasSteps);
  }

  async #identify(): Promise<void> {
    const { herdr, host } = this.#deps;
    if (this.process?.birth && !(await hasExited(host, this.process))) return;
    const foreground = await herdr.foreground(this.pane.paneId);
    this.isUnstarted = foreground.isUnstarted === true;
    const found = findAgentProcess(foreground, this.pane.kind);
    const id = found && (await identifyProcess(host, found.pid));
    if (id && isSameProcess(id, this.process)) return;
    this.process = found && id && { ...id, argv: found.argv, cwd: found.cwd ?? this.pane.cwd ?? '/' };
    this.records?.close();
    const canFollow = this.process && this.kind && !this.#isClosed;
    this.records = canFollow ? new RunRecords(this.kind, host, () => this.#onRecordsTouched()) : undefined;
    this.#isLocationDue = true;
    this.#isUnseen = false;
  }

  // For an agent that reports its own status, herdr ends the launch only when it is asked about that agent.
  async #askIfLaunched(): Promise<void> {
    const pane = await this.#deps.herdr.findAgent(this.pane.paneId);
    if (pane?.terminalId === this.pane.terminalId) this.pane = { ...this.pane, isLaunching: pane.isLaunching };
  }

  async #readRecords(): Promise<boolean> {
    const { records, process } = this;
    if (!records || !process) return false;
    if (this.#isLocationDue || records.problem) {
      this.#isLocationDue = false;
      this.#locatedAt = performance.now();
      const known = new Set(records.candidates.map(sourceKey));
      const { session } = this.pane;
      await records.locate({ ...process, session }, this.#deps.siblingsOf(this));
      this.#locatedSession = session?.value;
      // A new file may be complete before it is found, and then never triggers the watcher.
      if (records.candidates.some((source) => !known.has(sourceKey(source)))) this.activity.publish();
    }
    const { hasSteps, hasEnded } = await records.advance();
    if (hasSteps) this.#idleSince = undefined;
    if (hasEnded && (records.turn?.ending?.at ?? 0) >= this.#createdAt) {
      this.#endedAt = performance.now();
      this.#isUnseen = !this.pane.isFocused;
    }
    return hasSteps;
  }

  #readScreen(): Promise<string> {
    return this.#deps.herdr.readStyled(this.pane.paneId, SCREEN_ROWS);
  }

  // herdr's guesses are wrong on a fifth of screens, but a status that the agent reports through herdr is trusted.
  async #weighHerdr(pane: Pane, own: OwnStatus | undefined) {
    const herdrStatus = this.isUnstarted ? 'unknown' : pane.status;
    const inputs = { herdrStatus, isHerdrDoubtful: false, screen: this.screen, own, unchangedMs: this.unchangedMs };
    const hasRecords = (this.records?.candidates.length ?? 0) > 0;
    const isContested = pane.status === 'blocked' || (pane.status === 'working' && hasRecords);
    const wouldDiffer = () =>
      inferStatus({ ...inputs, isHerdrDoubtful: true, turn: this.records?.turn, idleMs: Infinity, isUnseen: false })
        .status !== pane.status;
    if (!isContested || !wouldDiffer()) return inputs;
    if (pane.status === 'working' && performance.now() - this.#endedAt < HERDR_LAG_MS) {
      this.#inspectLater('lag', HERDR_LAG_MS);
      return { ...inputs, isHerdrDoubtful: true };
    }
    if (pane.isSelfReporting) return inputs;
    const guess = await this.#deps.herdr.guessStatus(pane.paneId).catch(fallBack(undefined));
    return { ...inputs, isHerdrDoubtful: guess === pane.status };
  }

  #infer(inputs: Omit<StatusInputs, 'turn' | 'idleMs' | 'isUnseen'>, hasSteps: boolean): void {
    const now = performance.now();
    const turn = this.records?.turn;
    this.#idleSince = looksIdle({ ...inputs, turn }) ? (this.#idleSince ?? now) : undefined;
    this.idleMs = now - (this.#idleSince ?? now);
    const { idleMs } = this;
    this.inferred = inferStatus({ ...inputs, turn, idleMs, isUnseen: this.#isUnseen });
    if (hasSteps) this.#inspectLater('redraw', REDRAW_MS);
    if (hasSteps) this.#inspectLater('slow redraw', REDRAW_MS * 6);
    if (turn && this.#idleSince && this.status === 'working') this.#inspectLater('idle', endingDelayMs(turn) - idleMs);
    if (turn && this.screen?.box === 'unknown' && this.status === 'working') this.#inspectLater('still', STILL_MS);
  }

  #onRecordsTouched(): void {
    this.activity.publish();
    this.#inspectLater('records', MIN_GAP_MS);
    this.#inspectLater('location', this.#locatedAt + RELOCATE_GAP_MS - performance.now(), { relocate: true });
  }

  /** Schedules an inspection, unless one is already scheduled for the same reason. */
  #inspectLater(why: string, ms: number, options = {}): void {
    if (this.#timers.has(why) || this.#isClosed) return;
    const inspect = () => {
      this.#timers.delete(why);
      void this.inspect(options);
    };
    this.#timers.set(why, setTimeout(inspect, Math.max(ms, MIN_GAP_MS)));
  }
}

/** A failed read falls back to weaker evidence. An outage is evidence of nothing, so it is rethrown. */
export const fallBack =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (isOutage(error)) throw error;
    return fallback;
  };
