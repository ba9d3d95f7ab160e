import { type AgentKind, type AgentProcess, type AgentScreen, type OwnStatus, SCREEN_ROWS } from '../agents/kind.ts';
import { coalesce } from '../core/coalesce.ts';
import { type ClankieError, isOutage } from '../core/errors.ts';
import { Topic } from '../core/topic.ts';
import type { Herdr, Pane } from '../herdr/client.ts';
import type { Host } from '../hosts/host.ts';
import type { AgentStatus } from './fleet.ts';
import { findAgentProcess, hasExited, identifyProcess, isSameProcess, type ProcessId } from './process.ts';
import { formatRef, type SessionAddress, terminalOf } from './refs.ts';
import { RunRecords, sourceKey } from './run-records.ts';
import { endingDelayMs, type InferredStatus, inferStatus, looksIdle, STILL_MS, type StatusInputs } from './status.ts';

// How long herdr's status, as last polled, can trail the screen and the records.
export const HERDR_LAG_MS = 2500;
// The record of an ending is written a moment before the spinner is erased, and that of a tool call before its dialog is drawn.
const REDRAW_MS = 120;
const LEAST_GAP_MS = 40;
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
  process: (ProcessId & { argv: string[]; cwd: string }) | undefined;
  /** herdr lists it as idle after a restart, and has not started it yet. */
  isUnstarted = false;
  records: RunRecords | undefined;
  /** The styled screen as last read, and what it shows. */
  ansi = '';
  screen: AgentScreen | undefined;
  inferred: InferredStatus | undefined;
  ownStatus: OwnStatus | undefined;
  /** For how long its screen and its records had not changed, at the last inspection. */
  unchangedMs = 0;
  /** What herdr reports as its session, if its records have been looked at since and do not fit that. */
  foreignSession: string | undefined;
  /** For how long nothing had shown work or a dialog, at the last inspection. */
  idleMs = 0;
  /** What cut the last inspection off. All the rest is then as it was seen before. */
  outage: ClankieError | undefined;
  readonly #parts: RunDependencies;
  #restingSince: number | undefined;
  #changedAt = performance.now();
  #locatedSession: string | undefined;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #createdAt = Date.now();
  #locatedAt = Number.NEGATIVE_INFINITY;
  #isLocationDue = true;
  #endedAt = Number.NEGATIVE_INFINITY;
  #isUnseen = false;
  #isClosed = false;

  constructor(pane: Pane, parts: RunDependencies) {
    this.pane = pane;
    this.kind = parts.kind;
    this.address = parts.address;
    this.terminal = terminalOf({ ...parts.address, terminalId: pane.terminalId });
    this.#parts = parts;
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

  /** herdr's name for its conversation, if the records bear that out or cannot be read. */
  get session(): string | undefined {
    const reported = this.pane.session?.value;
    const isBelieved = !this.kind || this.records?.problem || (reported && this.records?.isIn(reported));
    return isBelieved ? reported : undefined;
  }

  /** herdr never ends a launch while it takes the agent for blocked, as the command line on the screen can make it. */
  get isLaunching(): boolean {
    const isFalselyBlocked = this.pane.status === 'blocked' && this.screen?.box === 'empty' && !this.screen.dialog;
    return this.pane.isLaunching && !isFalselyBlocked;
  }

  /** The run as its siblings' readers need it. */
  get agentProcess(): AgentProcess | undefined {
    return this.process && { ...this.process, session: this.session ? this.pane.session : undefined };
  }

  /** Takes herdr's latest word on the pane. Gives whether that is a reason to inspect it. */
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

  /** Looks at everything afresh, and never throws: what cannot be read is left to the next best evidence. */
  inspect({ relocate = false } = {}): Promise<void> {
    this.#isLocationDue ||= relocate;
    return this.#inspectSoon();
  }

  /** The cheap look of the slow sweep: only a screen that has changed is inspected. */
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
      this.#restingSince = undefined;
      this.#isLocationDue = true;
      return;
    }
    this.outage = undefined;
    if (!this.#isClosed) this.#parts.onInspected(this);
  });

  async #inspect(): Promise<void> {
    await this.#identify().catch(or(undefined));
    if (this.pane.isLaunching) await this.#askIfLaunched().catch(or(undefined));
    let hasNews = await this.#readRecords().catch(or(false));
    const { pane, kind } = this;
    const ansi = kind || pane.status === 'blocked' ? await this.#readScreen().catch(or('')) : '';
    if (ansi !== this.ansi || !this.screen) this.screen = ansi ? kind?.readScreen(ansi) : undefined;
    if (hasNews || ansi !== this.ansi) this.#changedAt = performance.now();
    this.unchangedMs = performance.now() - this.#changedAt;
    this.ansi = ansi;
    if (await this.records?.confirm(ansi).catch(or(false))) hasNews = await this.#readRecords().catch(or(false));
    const located = this.#locatedSession;
    this.foreignSession = located && !this.records?.isIn(located) ? located : undefined;
    this.ownStatus =
      this.agentProcess && (await kind?.readOwnStatus?.(this.#parts.host, this.agentProcess).catch(or(undefined)));
    this.#judge(await this.#weighHerdr(pane, this.ownStatus), hasNews);
  }

  async #identify(): Promise<void> {
    const { herdr, host } = this.#parts;
    if (this.process?.birth && !(await hasExited(host, this.process))) return;
    const foreground = await herdr.foreground(this.pane.paneId);
    this.isUnstarted = foreground.isUnstarted === true;
    const found = findAgentProcess(foreground, this.pane.kind ?? '');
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
    const pane = await this.#parts.herdr.findAgent(this.pane.paneId);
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
      await records.locate({ ...process, session }, this.#parts.siblingsOf(this));
      this.#locatedSession = session?.value;
      // A new file can have been written whole before it was found, and is then not touched again.
      if (records.candidates.some((source) => !known.has(sourceKey(source)))) this.activity.publish();
    }
    const { hasNews, hasEnded } = await records.advance();
    if (hasNews) this.#restingSince = undefined;
    if (hasEnded && (records.turn?.ending?.at ?? 0) >= this.#createdAt) {
      this.#endedAt = performance.now();
      this.#isUnseen = !this.pane.isFocused;
    }
    return hasNews;
  }

  #readScreen(): Promise<string> {
    return this.#parts.herdr.readStyled(this.pane.paneId, SCREEN_ROWS);
  }

  // herdr's guesses are wrong on a fifth of screens, but what an agent reports through it stands.
  async #weighHerdr(pane: Pane, own: OwnStatus | undefined) {
    const herdrStatus = this.isUnstarted ? 'unknown' : pane.status;
    const signs = { herdrStatus, isHerdrDoubtful: false, screen: this.screen, own, unchangedMs: this.unchangedMs };
    const hasRecords = (this.records?.candidates.length ?? 0) > 0;
    const isContested = pane.status === 'blocked' || (pane.status === 'working' && hasRecords);
    const wouldDiffer = () =>
      inferStatus({ ...signs, isHerdrDoubtful: true, turn: this.records?.turn, idleMs: Infinity, isUnseen: false })
        .status !== pane.status;
    if (!isContested || !wouldDiffer()) return signs;
    if (pane.status === 'working' && performance.now() - this.#endedAt < HERDR_LAG_MS) {
      this.#later('lag', HERDR_LAG_MS);
      return { ...signs, isHerdrDoubtful: true };
    }
    const guess = pane.isSelfReporting
      ? undefined
      : await this.#parts.herdr.guessStatus(pane.paneId).catch(or(undefined));
    return { ...signs, isHerdrDoubtful: guess === pane.status };
  }

  #judge(signs: Omit<StatusInputs, 'turn' | 'idleMs' | 'isUnseen'>, hasNews: boolean): void {
    const now = performance.now();
    const turn = this.records?.turn;
    this.#restingSince = looksIdle({ ...signs, turn }) ? (this.#restingSince ?? now) : undefined;
    const idleMs = now - (this.#restingSince ?? now);
    this.idleMs = idleMs;
    this.inferred = inferStatus({ ...signs, turn, idleMs, isUnseen: this.#isUnseen });
    if (hasNews) this.#later('redraw', REDRAW_MS);
    if (hasNews) this.#later('slow redraw', REDRAW_MS * 6);
    if (turn && this.#restingSince && this.inferred.status === 'working')
      this.#later('rest', endingDelayMs(turn) - idleMs);
    if (turn && this.screen?.box === 'unknown' && this.inferred.status === 'working') this.#later('still', STILL_MS);
  }

  #onRecordsTouched(): void {
    this.activity.publish();
    this.#later('records', LEAST_GAP_MS);
    this.#later('location', this.#locatedAt + RELOCATE_GAP_MS - performance.now(), { relocate: true });
  }

  /** Inspects again after a while, unless that is already arranged for the same reason. */
  #later(why: string, ms: number, options = {}): void {
    if (this.#timers.has(why) || this.#isClosed) return;
    const timer = setTimeout(
      () => {
        this.#timers.delete(why);
        void this.inspect(options);
      },
      Math.max(ms, LEAST_GAP_MS),
    );
    this.#timers.set(why, timer);
  }
}

/** What cannot be read is left to the next best evidence. An outage is no evidence of anything, so it is passed on. */
const or =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (isOutage(error)) throw error;
    return fallback;
  };
