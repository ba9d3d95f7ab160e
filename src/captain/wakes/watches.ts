import * as z from 'zod';
import { bookmarkOf, bookmarkSchema, findEnding } from '../../census/bookmark.ts';
import { type AgentIdentity, agentIdentitySchema } from '../../census/identity.ts';
import type { TurnEnding } from '../../census/last-turn.ts';
import { coalesce } from '../../core/coalesce.ts';
import { jsonColumn } from '../../core/columns.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Log } from '../../core/log.ts';
import type { Store } from '../../core/store.ts';
import { clip, escapeControls } from '../../core/text.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { OpenDecision } from '../../decisions/decisions.ts';
import { MACHINE_REMOVED } from '../../delivery/transitions.ts';
import { findAgent } from '../../work/assignments/find-agent.ts';
import type { FleetAccess } from '../../work/assignments/fleet-access.ts';
import type { WakeEvent, Wakes } from './wakes.ts';

const POLL_MS = { watching: 2000, idle: 3_600_000 };

const MACHINE = "data ->> '$.agent.pin.machine'";

// Two fields have other names in the stored JSON. `toData` is the inverse.
const watchedAgentSchema = z
  .object({ pin: agentIdentitySchema, heard: bookmarkSchema, isKept: z.boolean() })
  .transform(({ pin, heard, isKept }) => ({ identity: pin, lastTurnEnd: heard, isKept }));

const watchSchema = z.object({
  dueAt: z.number().nullable(),
  /** `lastTurnEnd` is the last that was reported. With no agent, the subject is a prompt's id. */
  agent: watchedAgentSchema.optional(),
  /** Names the last thing that was reported, so that it wakes only once. */
  told: z.string().optional(),
});
const rowSchema = z.object({ conversation: z.string(), subject: z.string(), data: z.string() });
const watchColumn = jsonColumn(watchSchema);

type Watch = z.infer<typeof watchSchema>;
type Row = z.infer<typeof rowSchema>;

/** `next` is null when there is nothing more to wait for. */
type CheckResult = { news?: WakeEvent; next: Watch | null };

/** The prompts and agents that conversations wait for. Compares states, so nothing is missed over a restart. */
export class Watches {
  readonly #store: Store;
  readonly #wakes: Wakes;
  readonly #fleet: FleetAccess;
  readonly #rounds = new Map<string | null, () => Promise<void>>();
  readonly #table: string;

  constructor(store: Store, wakes: Wakes, fleet: FleetAccess, table: 'watches' | 'browser_watches' = 'watches') {
    this.#table = table;
    this.#store = store;
    this.#wakes = wakes;
    this.#fleet = fleet;
  }

  add(conversation: string, subject: string, watch: Watch): void {
    const others = `SELECT count(*) FROM ${this.#table} WHERE (conversation, subject) != (?, ?)`;
    if (this.#store.number(others, conversation, subject) >= limits.watches) {
      throw new ClankieError('limit_exceeded', `The captain waits for ${limits.watches} prompts and agents already.`);
    }
    this.#store.run(`REPLACE INTO ${this.#table} VALUES (?, ?, ?)`, conversation, subject, toData(watch));
    this.#store.afterCommit(() => this.#fleet.activity.publish());
  }

  list(conversation: string): (Watch & { subject: string })[] {
    const rows = this.#store.rows(rowSchema, `SELECT * FROM ${this.#table} WHERE conversation = ?`, conversation);
    return rows.map(({ subject, data }) => ({ ...watchColumn.parse(data), subject }));
  }

  remove(conversation: string, subject: string): void {
    this.#store.run(`DELETE FROM ${this.#table} WHERE conversation = ? AND subject = ?`, conversation, subject);
  }

  async run(signal: AbortSignal, log: Log): Promise<void> {
    const logError = (error: unknown) => log.error({ err: error }, 'cannot follow what the captain waits for');
    for (let machines: (string | null)[] = []; !signal.aborted; ) {
      const wasIdle = machines.length === 0;
      await withDeadline(wasIdle ? POLL_MS.idle : POLL_MS.watching, signal, async (scope) => {
        const activity = this.#fleet.activity.next(scope);
        try {
          machines = this.#store.column(z.string().nullable(), `SELECT DISTINCT ${MACHINE} FROM ${this.#table}`);
          for (const machine of machines) this.#checkMachine(machine, signal).catch(logError);
        } catch (error) {
          logError(error);
        }
        // At the first watch, go round again at once, to get the shorter deadline.
        if (!wasIdle || machines.length === 0) await activity;
      });
    }
  }

  /** Each machine is checked separately, so that one that hangs delays no other's wakes. */
  #checkMachine(machine: string | null, signal: AbortSignal): Promise<void> {
    const round =
      this.#rounds.get(machine) ??
      coalesce(async () => {
        const sql = `SELECT * FROM ${this.#table} WHERE ${MACHINE} IS ?`;
        for (const row of signal.aborted ? [] : this.#store.rows(rowSchema, sql, machine))
          if (!signal.aborted) await this.#check(row, signal);
      });
    this.#rounds.set(machine, round);
    return round();
  }

  async #check({ conversation, subject, data }: Row, signal: AbortSignal): Promise<void> {
    const watch = watchColumn.parse(data);
    const { news, next } = watch.agent ? await this.#checkAgent(watch, watch.agent) : this.#checkPrompt(watch, subject);
    const stored = next && toData(next);
    if (signal.aborted || stored === data) return;
    this.#store.transaction(() => {
      const own = 'WHERE conversation = ?1 AND subject = ?2 AND data = ?3';
      const { changes } = stored
        ? this.#store.run(`UPDATE ${this.#table} SET data = ?4 ${own}`, conversation, subject, data, stored)
        : this.#store.run(`DELETE FROM ${this.#table} ${own}`, conversation, subject, data);
      if (news && changes > 0) this.#wakes.add(conversation, news.prompt ?? news.agent, news);
    });
  }

  #checkPrompt(watch: Watch, id: string): CheckResult {
    const { sender } = this.#fleet;
    const prompt = sender.find(id);
    if (!prompt) return { next: null };
    const { identity, ending, delivery_state, reason, phase } = prompt;
    const about = { prompt: id, agent: nameOf(identity), delivery_state, reason };
    if (ending) {
      const news = { ...about, ...describeEnding(ending) };
      const result = reportOnce(watch, `${ending.outcome} ${ending.answer?.length}`, news);
      return phase === 'closed' ? { ...result, next: null } : result;
    }
    const blocker = sender.blockerOf(prompt);
    if (blocker) return reportBlocked(watch, about, blocker);
    if (delivery_state === 'delivery_unknown')
      return reportOnce(watch, delivery_state, { ...about, outcome: delivery_state });
    return findOverdue({ ...watch, told: undefined }, about);
  }

  async #checkAgent(watch: Watch, agent: NonNullable<Watch['agent']>): Promise<CheckResult> {
    const { census, decisions } = this.#fleet;
    const { identity, lastTurnEnd, isKept } = agent;
    const about = { agent: nameOf(identity) };
    if (!census.findMachine(identity.machine))
      return { news: { ...about, outcome: 'interrupted', error: MACHINE_REMOVED }, next: null };
    const known = census.runOf(identity);
    const mayHaveEnded = !known || findEnding(known, lastTurnEnd, census.statusSince(known));
    // A crash looks like a finish, so check the process before reporting either.
    const { run, gone } = mayHaveEnded ? await findAgent(this.#fleet, identity) : { run: known, gone: undefined };
    if (gone) return { news: { ...about, outcome: gone }, next: null };
    const ending = run && findEnding(run, lastTurnEnd, census.statusSince(run));
    if (ending) {
      const next = isKept ? { dueAt: null, agent: { ...agent, lastTurnEnd: bookmarkOf(run, ending.at) } } : null;
      return { news: { ...about, ...describeEnding(ending) }, next };
    }
    const dialog = run && decisions.forSubject(run.terminal);
    if (dialog && dialog.id !== watch.told) return reportBlocked(watch, about, dialog);
    return findOverdue(watch, about);
  }
}

function toData({ dueAt, agent, told }: Watch): string {
  const renamed = agent && { pin: agent.identity, heard: agent.lastTurnEnd, isKept: agent.isKept };
  return JSON.stringify({ dueAt, agent: renamed, told });
}

// Another machine may have an agent of the same name.
const nameOf = ({ machine, name, ref }: AgentIdentity) => (machine ? ref : (name ?? ref));

const reportOnce = (watch: Watch, told: string, news: WakeEvent): CheckResult =>
  watch.told === told ? { next: watch } : { news, next: { ...watch, told } };

const reportBlocked = (watch: Watch, about: Omit<WakeEvent, 'outcome'>, { id, question }: OpenDecision) =>
  reportOnce(watch, id, { ...about, outcome: 'blocked', decision: id, question });

function findOverdue(watch: Watch, about: Omit<WakeEvent, 'outcome'>): CheckResult {
  if (watch.dueAt === null || Date.now() < watch.dueAt) return { next: watch };
  return { news: { ...about, outcome: 'deadline' }, next: { ...watch, dueAt: null } };
}

function describeEnding({ outcome, answer, error }: TurnEnding) {
  const tidy = (text: string | null) => text && clip(escapeControls(text), limits.wakeCharacters);
  return { outcome, answer: tidy(answer), error: tidy(error) };
}
