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

// With herdr's own 700 ms to notice, a change shows within 1.5 s. At 100 agents this costs herdr about 3% of a core.
const LOOK_EVERY_MS = 750;
const OVERDUE_MS = 1200;
const LEAST_GAP_MS = 250;
// However many events come, looking takes at most this share of herdr's time.
const HERDR_SHARE = 0.035;

/** One machine's part of the census. It is kept fresh in the background, so reading it costs nothing. */
export class MachineCensus {
  /** Fires when its agents or its problem have changed. */
  readonly changed = new Topic();
  readonly source: CensusSource | undefined;
  readonly #log: Log;
  readonly #survey: PaneLister | undefined;
  #agents: Agent[] = [];
  #panes: Pane[] = [];
  #lastSighting = '';
  #problem: ClankieError | undefined;
  #seenAt: string | null = null;
  #looks = { begun: 0, applied: 0 };
  #isSaveFailing = false;
  #unsaved: Agent[] | undefined;

  constructor(source: CensusSource | ClankieError, log: Log) {
    this.#log = log;
    if (source instanceof ClankieError) {
      this.#problem = source;
      return;
    }
    this.source = source;
    this.#survey = new PaneLister(source.herdr);
    this.#agents = source.records.load();
    this.#seenAt = source.records.loadContact().seen_at;
    this.#problem = source.remote && unreachableError(source.remote);
  }

  get id(): string {
    return this.source?.address.machine ?? LOCAL;
  }

  /** While it has a problem, they are as last seen. */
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

  /** Waits for a new look only if the last is overdue, as it is after this process has stalled or slept. */
  async pollIfOverdue(): Promise<void> {
    if (!this.#problem && Date.now() - Date.parse(this.#seenAt ?? '') > OVERDUE_MS) await this.poll();
  }

  /** Looks now, for a caller that is about to use an id. Throws if the fleet cannot be seen. */
  async requireSource(): Promise<CensusSource> {
    await this.poll();
    if (this.#problem || !this.source) throw this.#problem;
    return this.source;
  }

  /** Never throws: a failure becomes its `problem`. */
  async poll(): Promise<void> {
    const { source } = this;
    if (!source || !this.#survey) return;
    const number = ++this.#looks.begun;
    const seen = await this.#survey.listPanes(this.#problem !== undefined).catch(toClankieError);
    // Looks can overlap, and an older one must not undo a newer.
    if (number < this.#looks.applied) return;
    this.#looks.applied = number;

    const before = this.#problem;
    if (seen instanceof ClankieError) this.#problem = source.remote ? unreachableError(source.remote, seen) : seen;
    else [this.#problem, this.#seenAt, this.#panes] = [undefined, now(), seen];
    if (Boolean(before) !== Boolean(this.#problem)) this.#announceReach(source);
    if (!this.#problem) source.runs.sync(this.#panes);
    // Most looks find nothing new, and should cost next to nothing.
    const sighting = this.#problem || this.#unsaved ? '' : JSON.stringify([seen, [...this.#survey.labels]]);
    const isNew = sighting === '' || sighting !== this.#lastSighting;
    this.#lastSighting = sighting;
    if ((isNew && this.#update(source)) || before?.message !== this.#problem?.message) this.changed.publish();
  }

  /** Keeps looking until the signal aborts. Polling finds everything; events only make it sooner. */
  async keepFresh(signal: AbortSignal): Promise<void> {
    const [source, survey] = [this.source, this.#survey];
    if (!source || !survey) return;
    void survey.followHints(signal);
    void source.remote?.linkChanged.listen(signal, () => void this.poll());
    const leave = () => {
      // What a look that is under way finds is of no more use.
      this.#looks.applied = Number.POSITIVE_INFINITY;
      source.runs.close();
      this.#saveAge(source);
    };
    // Node keeps a combined signal for as long as it has a listener, and so would keep a machine that was removed.
    signal.addEventListener('abort', leave, { once: true });
    void source.runs.inspected.listen(signal, (run) => {
      const shown = this.#agents.find(({ terminal_id }) => terminal_id === run.terminal);
      const isNews = !sameJson(
        insightFrom(run),
        shown && { status: shown.status, evidence: shown.evidence, question: shown.question },
      );
      if (isNews && this.#update(source)) this.changed.publish();
    });
    while (!signal.aborted) {
      await withDeadline(LOOK_EVERY_MS, signal, async (scope) => {
        const [hinted, startedAt] = [survey.hinted.next(scope), performance.now()];
        await this.poll();
        await Promise.all([
          hinted,
          sleep(Math.max((performance.now() - startedAt) / HERDR_SHARE, LEAST_GAP_MS), scope),
        ]);
      });
    }
  }

  /** Its machine has been removed. Whoever still holds it is told so. */
  markRemoved(): void {
    this.#problem = new ClankieError('machine_not_found', `${this.describe().label} has been removed from the fleet.`);
    this.#tryToSave(() => this.source?.records.forget());
  }

  /** Gives whether the agents have changed. While herdr is away they stay as last seen. */
  #update({ address, records, runs }: CensusSource): boolean {
    if (this.#problem) return false;
    // Until a run has been inspected, what was known before a restart is better than herdr's guess.
    const remembered = (terminalId: string) =>
      this.#agents.find(
        (agent) => agent.terminal_id === terminalOf({ ...address, terminalId }) && agent.evidence !== 'herdr_status',
      );
    const insightOf = ({ terminalId }: Pane) => insightFrom(runs.inTerminal(terminalId)) ?? remembered(terminalId);
    const sighting = {
      ...address,
      panes: this.#panes,
      insightOf,
      labels: this.#survey?.labels ?? new Map(),
      at: now(),
    };
    const { agents, facts } = diffFleet(this.#agents, sighting);
    // A full disk must not blind the census. The journal catches up from the last fleet that it has.
    const saved = this.#unsaved ?? this.#agents;
    const isSaved = this.#tryToSave(() => records.save(this.#unsaved ? diffFleet(saved, sighting).facts : facts));
    this.#unsaved = isSaved ? undefined : saved;
    const hasChanged = !sameJson(this.#agents, agents);
    this.#agents = agents;
    return hasChanged;
  }

  #announceReach(source: CensusSource): void {
    const { address, records, remote } = source;
    const reason = this.#problem?.message;
    const who = remote ? 'a machine' : 'herdr';
    if (reason) this.#log.warn({ ...address, reason }, `${who} is out of reach`);
    else this.#log.info(address, `${who} is back`);
    this.#tryToSave(() => records.journalReachability(reason));
    this.#saveAge(source);
  }

  // Another machine may still be away after a restart. The bound session never is.
  #saveAge({ records, remote }: CensusSource): void {
    if (remote) this.#tryToSave(() => records.saveContact({ seen_at: this.#seenAt }));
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

function insightFrom(run: AgentRun | undefined): InferredFields | undefined {
  return run?.inferred && { ...run.inferred, question: run.screen?.dialog?.question ?? null };
}

const sameJson = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
