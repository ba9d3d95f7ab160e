import { ClankieError, toClankieError } from '../core/errors.ts';
import { now } from '../core/ids.ts';
import type { Log } from '../core/log.ts';
import { Topic } from '../core/topic.ts';
import { sleep, withDeadline } from '../core/waiting.ts';
import type { Pane } from '../herdr/client.ts';
import { type Agent, countByStatus, diffFleet, type InferredFields, type MachineState } from './fleet.ts';
import { PaneLister } from './pane-lister.ts';
import { LOCAL, terminalOf } from './refs.ts';
import type { AgentRun } from './run.ts';
import { type CensusSource, unreachableError } from './source.ts';

// herdr takes 700 ms to notice a change, so it shows within 1.5 s. At 100 agents this costs herdr 3% of a core.
const POLL_MS = 750;
const OVERDUE_MS = 1200;
const MIN_GAP_MS = 250;
// However many events come, polling takes at most this share of herdr's time.
const HERDR_SHARE = 0.035;

/** One machine's part of the census. It is kept fresh in the background, so reading it costs nothing. */
export class MachineCensus {
  /** Fires when its agents or its problem have changed. */
  readonly changed = new Topic();
  readonly source: CensusSource | undefined;
  readonly #log: Log;
  readonly #lister: PaneLister | undefined;
  #agents: Agent[] = [];
  #panes: Pane[] = [];
  #lastListing = '';
  #problem: ClankieError | undefined;
  #seenAt: string | null = null;
  #polls = { begun: 0, applied: 0 };
  #isSaveFailing = false;
  #unsaved: Agent[] | undefined;

  constructor(source: CensusSource | ClankieError, log: Log) {
    this.#log = log;
    if (source instanceof ClankieError) {
      this.#problem = source;
      return;
    }
    this.source = source;
    this.#lister = new PaneLister(source.herdr);
    this.#agents = source.store.load();
    this.#seenAt = source.store.loadContact().seen_at;
    this.#problem = source.remote && unreachableError(source.remote);
  }

  get id(): string {
    return this.source?.address.machine ?? LOCAL;
  }

  /** As last seen, while the machine has a problem. */
  get agents(): Agent[] {
    return this.#problem ? this.#agents.map((agent) => ({ ...agent, stale: true })) : this.#agents;
  }

  describe(): MachineState {
    const stale = this.#problem !== undefined && this.source !== undefined;
    return {
      id: this.id,
      label: this.source?.remote?.profile.label ?? LOCAL,
      session: this.source?.address.session ?? null,
      reachable: !this.#problem,
      reason: this.#problem?.toJSON() ?? null,
      stale,
      as_of: this.#seenAt,
      age_seconds:
        stale && this.#seenAt ? Math.max(Math.floor((Date.now() - Date.parse(this.#seenAt)) / 1000), 0) : null,
      counts: countByStatus(this.#agents),
    };
  }

  get problem(): ClankieError | undefined {
    return this.#problem;
  }

  /** A poll is overdue after this process has stalled or slept. */
  async pollIfOverdue(): Promise<void> {
    if (!this.#problem && this.#seenAt && Date.now() - Date.parse(this.#seenAt) > OVERDUE_MS) await this.poll();
  }

  /** Polls now, for a caller that is about to use an id. Throws if the machine is unreachable. */
  async requireSource(): Promise<CensusSource> {
    await this.poll();
    if (this.#problem || !this.source) throw this.#problem;
    return this.source;
  }

  /** Never throws: a failure becomes `problem`. */
  async poll(): Promise<void> {
    const { source } = this;
    if (!source || !this.#lister) return;
    const number = ++this.#polls.begun;
    const seen = await this.#lister.listPanes(this.#problem !== undefined).catch(toClankieError);
    // Polls can overlap, and an older one must not undo a newer.
    if (number < this.#polls.applied) return;
    this.#polls.applied = number;

    const before = this.#problem;
    if (seen instanceof ClankieError) this.#problem = source.remote ? unreachableError(source.remote, seen) : seen;
    else [this.#problem, this.#seenAt, this.#panes] = [undefined, now(), seen];
    if (Boolean(before) !== Boolean(this.#problem)) this.#reportReachability(source);
    if (!this.#problem) source.runs.sync(this.#panes);
    // Most polls find nothing new, and should cost next to nothing.
    const listing = this.#problem || this.#unsaved ? '' : JSON.stringify([seen, [...this.#lister.labels]]);
    const isNew = listing === '' || listing !== this.#lastListing;
    this.#lastListing = listing;
    if ((isNew && this.#update(source)) || before?.message !== this.#problem?.message) this.changed.publish();
  }

  /** Polls until the signal aborts. Polling finds everything, and herdr's events only make it sooner. */
  async keepFresh(signal: AbortSignal): Promise<void> {
    const [source, lister] = [this.source, this.#lister];
    if (!source || !lister) return;
    void lister.followHints(signal);
    void source.remote?.linkChanged.listen(signal, () => void this.poll());
    const stop = () => {
      // Discard any poll that is under way.
      this.#polls.applied = Number.POSITIVE_INFINITY;
      source.runs.close();
      this.#saveLastSeen(source);
    };
    // `once`, because Node keeps a combined signal, and with it this machine, for as long as it has a listener.
    signal.addEventListener('abort', stop, { once: true });
    void source.runs.inspected.listen(signal, (run) => {
      const shown = this.#agents.find(({ terminal_id }) => terminal_id === run.terminal);
      const before = shown && { status: shown.status, evidence: shown.evidence, question: shown.question };
      if (!sameJson(inferredFieldsOf(run), before) && this.#update(source)) this.changed.publish();
    });
    while (!signal.aborted) {
      await withDeadline(POLL_MS, signal, async (scope) => {
        const [hinted, startedAt] = [lister.hinted.next(scope), performance.now()];
        await this.poll();
        await Promise.all([hinted, sleep(Math.max((performance.now() - startedAt) / HERDR_SHARE, MIN_GAP_MS), scope)]);
      });
    }
  }

  /** From now on, whoever still holds this object gets `machine_not_found`. */
  markRemoved(): void {
    this.#problem = new ClankieError('machine_not_found', `${this.describe().label} has been removed from the fleet.`);
    this.#tryToSave(() => this.source?.store.forget());
  }

  /** Returns whether the agents have changed. */
  #update({ address, store, runs }: CensusSource): boolean {
    if (this.#problem) return false;
    // Until a run has been inspected, what was known before a restart is better than herdr's guess.
    const remembered = (terminal: string) =>
      this.#agents.find((agent) => agent.terminal_id === terminal && agent.evidence !== 'herdr_status');
    const inferredFor = ({ terminalId }: Pane) =>
      inferredFieldsOf(runs.inTerminal(terminalId)) ?? remembered(terminalOf({ ...address, terminalId }));
    const labels = this.#lister?.labels ?? new Map();
    const listing = { ...address, panes: this.#panes, inferredFor, labels, at: now() };
    const { agents, changes } = diffFleet(this.#agents, listing);
    // A full disk must not blind the census. The journal catches up later, from the last saved fleet.
    const saved = this.#unsaved ?? this.#agents;
    const isSaved = this.#tryToSave(() => store.save(this.#unsaved ? diffFleet(saved, listing).changes : changes));
    this.#unsaved = isSaved ? undefined : saved;
    const hasChanged = !sameJson(this.#agents, agents);
    this.#agents = agents;
    return hasChanged;
  }

  #reportReachability(source: CensusSource): void {
    const { address, store, remote } = source;
    const reason = this.#problem?.message;
    const who = remote ? 'a machine' : 'herdr';
    if (reason) this.#log.warn({ ...address, reason }, `${who} is out of reach`);
    else this.#log.info(address, `${who} is back`);
    this.#tryToSave(() => store.journalReachability(reason));
    this.#saveLastSeen(source);
  }

  // Only a remote machine can still be unreachable after a restart, and need its age.
  #saveLastSeen({ store, remote }: CensusSource): void {
    if (remote) this.#tryToSave(() => store.saveContact({ seen_at: this.#seenAt }));
  }

  #tryToSave(save: () => void): boolean {
    try {
      save();
      this.#isSaveFailing = false;
    } catch (error) {
      if (!this.#isSaveFailing) this.#log.error({ err: error }, 'cannot record the fleet');
      this.#isSaveFailing = true;
    }
    return !this.#isSaveFailing;
  }
}

function inferredFieldsOf(run: AgentRun | undefined): InferredFields | undefined {
  return run?.inferred && { ...run.inferred, question: run.screen?.dialog?.question ?? null };
}

const sameJson = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
