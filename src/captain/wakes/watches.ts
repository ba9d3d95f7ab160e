import { type Bookmark, bookmarkOf, findEnding } from '../../census/bookmark.ts';
import type { AgentIdentity } from '../../census/identity.ts';
import type { TurnEnding } from '../../census/last-turn.ts';
import { coalesce } from '../../core/coalesce.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Log } from '../../core/log.ts';
import type { Store } from '../../core/store.ts';
import { clip, escapeControls } from '../../core/text.ts';
import { withDeadline } from '../../core/waiting.ts';
import { MACHINE_REMOVED } from '../../delivery/transitions.ts';
import { findAgent } from '../../work/assignments/find-agent.ts';
import type { FleetAccess } from '../../work/assignments/fleet-access.ts';
import type { WakeEvent, Wakes } from './wakes.ts';

const LOOK_MS = { watching: 2000, idle: 3_600_000 };

/** Without `agent`, the subject is a prompt's receipt. `told` names the last thing that it woke for. */
export type Watch = {
  dueAt: number | null;
  told?: string;
  agent?: { pin: AgentIdentity; heard: Bookmark; isKept: boolean };
};

type Row = { conversation: string; subject: string; data: string };

/** `next` is null when there is nothing more to wait for. */
type Finding = { news?: WakeEvent; next: Watch | null };

/** The prompts and agents that conversations wait for. It compares states, so it finds what happened while it was down. */
export class Watches {
  readonly #store: Store;
  readonly #wakes: Wakes;
  readonly #fleet: FleetAccess;
  readonly #rounds = new Map<string | undefined, () => Promise<void>>();
  readonly #table: string;

  constructor(store: Store, wakes: Wakes, fleet: FleetAccess, table: 'watches' | 'browser_watches' = 'watches') {
    this.#table = table;
    this.#store = store;
    this.#wakes = wakes;
    this.#fleet = fleet;
  }

  add(conversation: string, subject: string, watch: Watch): void {
    const others = `SELECT count(*) AS count FROM ${this.#table} WHERE (conversation, subject) != (?, ?)`;
    const { count = 0 } = this.#store.get<{ count: number }>(others, conversation, subject) ?? {};
    if (count >= limits.watches) {
      throw new ClankieError('limit_exceeded', `The captain waits for ${limits.watches} prompts and agents already.`);
    }
    this.#store.run(`REPLACE INTO ${this.#table} VALUES (?, ?, ?)`, conversation, subject, JSON.stringify(watch));
    this.#store.afterCommit(() => this.#fleet.activity.publish());
  }

  list(conversation: string): (Watch & { subject: string })[] {
    const rows = this.#store.all<Row>(`SELECT * FROM ${this.#table} WHERE conversation = ?`, conversation);
    return rows.map(({ subject, data }) => ({ ...JSON.parse(data), subject }));
  }

  remove(conversation: string, subject: string): void {
    this.#store.run(`DELETE FROM ${this.#table} WHERE conversation = ? AND subject = ?`, conversation, subject);
  }

  async run(signal: AbortSignal, log: Log): Promise<void> {
    const complain = (error: unknown) => log.error({ err: error }, 'cannot follow what the captain waits for');
    for (let rows: Row[] = []; !signal.aborted; ) {
      await withDeadline(LOOK_MS[rows.length > 0 ? 'watching' : 'idle'], signal, async (scope) => {
        const activity = this.#fleet.activity.next(scope);
        const before = rows.length;
        try {
          rows = this.#list();
          for (const machine of new Set(rows.map(machineOf))) this.#reviewAll(machine, signal).catch(complain);
        } catch (error) {
          complain(error);
        }
        if (before > 0 || rows.length === 0) await activity;
      });
    }
  }

  #list(): Row[] {
    return this.#store.all<Row>(`SELECT * FROM ${this.#table}`);
  }

  /** Each machine has rounds of its own, so one that hangs holds up no other's wakes. */
  #reviewAll(machine: string | undefined, signal: AbortSignal): Promise<void> {
    const round =
      this.#rounds.get(machine) ??
      coalesce(async () => {
        for (const row of signal.aborted ? [] : this.#list())
          if (machineOf(row) === machine && !signal.aborted) await this.#review(row, signal);
      });
    this.#rounds.set(machine, round);
    return round();
  }

  async #review({ conversation, subject, data }: Row, signal: AbortSignal): Promise<void> {
    const watch: Watch = JSON.parse(data);
    const { news, next } = watch.agent
      ? await this.#lookAtAgent(watch, watch.agent)
      : this.#lookAtPrompt(watch, subject);
    const stored = next && JSON.stringify(next);
    if (signal.aborted || stored === data) return;
    this.#store.transaction(() => {
      const own = 'WHERE conversation = ?1 AND subject = ?2 AND data = ?3';
      const { changes } = stored
        ? this.#store.run(`UPDATE ${this.#table} SET data = ?4 ${own}`, conversation, subject, data, stored)
        : this.#store.run(`DELETE FROM ${this.#table} ${own}`, conversation, subject, data);
      if (news && changes > 0) this.#wakes.add(conversation, news.prompt ?? news.agent, news);
    });
  }

  #lookAtPrompt(watch: Watch, id: string): Finding {
    const { sender } = this.#fleet;
    const prompt = sender.find(id);
    if (!prompt) return { next: null };
    const { identity: pin, ending, delivery_state, reason, phase } = prompt;
    const about = { prompt: id, agent: nameOf(pin), delivery_state, reason };
    if (ending) {
      const finding = once(watch, `${ending.outcome} ${ending.answer?.length}`, {
        ...about,
        ...describeEnding(ending),
      });
      return phase === 'closed' ? { ...finding, next: null } : finding;
    }
    const blocker = sender.blockerOf(prompt);
    if (blocker)
      return once(watch, blocker.id, {
        ...about,
        outcome: 'blocked',
        decision: blocker.id,
        question: blocker.question,
      });
    if (delivery_state === 'delivery_unknown')
      return once(watch, delivery_state, { ...about, outcome: delivery_state });
    return findOverdue({ ...watch, told: undefined }, about);
  }

  async #lookAtAgent(watch: Watch, agent: NonNullable<Watch['agent']>): Promise<Finding> {
    const { census, decisions } = this.#fleet;
    const { pin, heard, isKept } = agent;
    const about = { agent: nameOf(pin) };
    if (!census.findMachine(pin.machine))
      return { news: { ...about, outcome: 'interrupted', error: MACHINE_REMOVED }, next: null };
    const known = census.runOf(pin);
    const mayHaveEnded = !known || findEnding(known, heard, census.statusSince(known));
    // A crash looks like a finish, so the process is looked at before either is reported.
    const { run, gone } = mayHaveEnded ? await findAgent(this.#fleet, pin) : { run: known, gone: undefined };
    if (gone) return { news: { ...about, outcome: gone }, next: null };
    const ending = run && findEnding(run, heard, census.statusSince(run));
    if (ending) {
      const next = isKept ? { dueAt: null, agent: { ...agent, heard: bookmarkOf(run, ending.at) } } : null;
      return { news: { ...about, ...describeEnding(ending) }, next };
    }
    const dialog = run && decisions.forSubject(run.terminal);
    if (dialog && dialog.id !== watch.told)
      return once(watch, dialog.id, { ...about, outcome: 'blocked', decision: dialog.id, question: dialog.question });
    return findOverdue(watch, about);
  }
}

// Another machine may have an agent of the same name.
const nameOf = ({ machine, name, ref }: AgentIdentity) => (machine ? ref : (name ?? ref));

const machineOf = ({ data }: Row) => (JSON.parse(data) as Watch).agent?.pin.machine;

const once = (watch: Watch, told: string, news: WakeEvent): Finding =>
  watch.told === told ? { next: watch } : { news, next: { ...watch, told } };

function findOverdue(watch: Watch, about: Omit<WakeEvent, 'outcome'>): Finding {
  if (watch.dueAt === null || Date.now() < watch.dueAt) return { next: watch };
  return { news: { ...about, outcome: 'deadline' }, next: { ...watch, dueAt: null } };
}

function describeEnding({ outcome, answer, error }: TurnEnding) {
  const tidy = (text: string | null) => text && clip(escapeControls(text), limits.wakeCharacters);
  return { outcome, answer: tidy(answer), error: tidy(error) };
}
