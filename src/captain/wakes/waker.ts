import { raiseAlert } from '../../core/alerts.ts';
import { backoffDelay } from '../../core/backoff.ts';
import type { EventFields } from '../../core/events.ts';
import type { Flags } from '../../core/flags.ts';
import type { Journal } from '../../core/journal.ts';
import type { Log } from '../../core/log.ts';
import type { Store } from '../../core/store.ts';
import { oneLine, plural } from '../../core/text.ts';
import { Topic } from '../../core/topic.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { Spending } from '../spending.ts';
import type { StoredTurn, Turns } from '../turns.ts';
import { describeWake, fingerprintOf, takeFitting, type WakeItem, type WakeSources, writeSummary } from './summary.ts';
import type { Wake, Wakes } from './wakes.ts';

// Wakes share a turn while they keep coming this close together, up to a point.
const GATHER_MS = { quiet: 700, longest: 10_000 };
const BACK_OFF_MS = { first: 5000, interrupted: 60_000, longest: 1_800_000 };
const FAILURES_BEFORE_ALERT = 3;
const BUDGET_POLL_MS = 60_000;
const IDLE_MS = 3_600_000;

export type WakerDependencies = WakeSources & {
  store: Store;
  journal: Journal;
  flags: Flags;
  wakes: Wakes;
  turns: Turns;
  spending: Spending;
  log: Log;
  advance(conversation: string): void;
};

/** Starts a turn for waiting wakes, once they have stopped coming, the conversation is free and tokens are left. */
export class Waker {
  readonly activity = new Topic();
  readonly #deps: WakerDependencies;
  readonly #gathering = new Map<string, { firstAt: number; lastAt: number }>();
  readonly #failing = new Map<string, { count: number; until: number }>();
  readonly #shown = new Map<string, Set<string | undefined>>();

  constructor(deps: WakerDependencies) {
    this.#deps = deps;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { wakes, log } = this.#deps;
    while (!signal.aborted) {
      let pauseMs = BACK_OFF_MS.first;
      try {
        const waiting = wakes.listConversations();
        // Wakes can be dropped without a turn. Gathering then starts afresh for the next ones.
        for (const name of this.#gathering.keys()) if (!waiting.includes(name)) this.#gathering.delete(name);
        pauseMs = Math.min(IDLE_MS, ...waiting.map((name) => this.#wakeIfDue(name)));
      } catch (error) {
        log.error({ err: error }, 'cannot wake the captain');
      }
      await withDeadline(pauseMs, signal, (scope) => this.activity.next(scope));
    }
  }

  /** Extends the gathering, because a wake has come or is about to. */
  expectMore(conversation: string): void {
    const gathering = this.#gathering.get(conversation);
    if (gathering) gathering.lastAt = performance.now();
    this.activity.publish();
  }

  /** What a tool has shown a turn need not wake the conversation again. */
  noteShown(turnId: string, result: unknown): void {
    this.#shown.set(turnId, (this.#shown.get(turnId) ?? new Set<string | undefined>()).add(fingerprintOf(result)));
  }

  /** Call inside the transaction that ends a turn. */
  onTurnEnded({ conversation, turn_id, state, reason }: EventFields['turn.ended']): void {
    const { wakes, store } = this.#deps;
    const claimed = wakes.list(conversation, turn_id);
    const shown = this.#shown.get(turn_id);
    this.#shown.delete(turn_id);
    if (state === 'finished') {
      const waiting = shown ? wakes.list(conversation, null) : [];
      const wasShown = (wake: Wake) => shown?.has(describeWake(wake, this.#deps)?.fingerprint);
      const handled = [...claimed, ...waiting.filter(wasShown)];
      wakes.remove(handled);
      if (claimed.length > 0) this.#journalAnswered(conversation, turn_id, handled);
      this.#failing.delete(conversation);
    } else if (claimed.length > 0) {
      wakes.claim(claimed, null);
      if (reason !== 'budget_reached') this.#backOff(conversation, state === 'interrupted', reason);
    }
    store.afterCommit(() => this.activity.publish());
  }

  summarise({ id, conversation }: StoredTurn): string {
    const { wakes, taskService } = this.#deps;
    const described = wakes.list(conversation, id).flatMap((wake) => describeWake(wake, this.#deps) ?? []);
    const items = new Map(described.map((item) => [item.headline + item.fingerprint, item]));
    const open = taskService.tasks.active.filter((task) => task.conversation === conversation && !task.ending).length;
    const notes = [
      ...(this.#failing.has(conversation) ? ['A turn for some of this failed earlier. What it did stands.'] : []),
      open > 0 ? `Still open, and will wake you: ${plural(open, 'task')}.` : 'No task of yours is still open.',
    ];
    return writeSummary([...items.values()], notes);
  }

  /** Starts a turn if one is due. Returns how soon to check again. */
  #wakeIfDue(conversation: string): number {
    const { flags, turns, spending } = this.#deps;
    const now = performance.now();
    const gathering = this.#gathering.get(conversation) ?? { firstAt: now, lastAt: now };
    this.#gathering.set(conversation, gathering);
    if (flags.isPaused || turns.listOpen(conversation).length > 0) return IDLE_MS;
    const gatheredAt = Math.min(gathering.lastAt + GATHER_MS.quiet, gathering.firstAt + GATHER_MS.longest);
    const dueAt = Math.max(gatheredAt, this.#failing.get(conversation)?.until ?? 0);
    if (now < dueAt) return dueAt - now;
    if (spending.alertIfSpent()) return BUDGET_POLL_MS;
    this.#wake(conversation);
    this.#gathering.delete(conversation);
    return IDLE_MS;
  }

  #wake(conversation: string): void {
    const { store, wakes, turns, advance } = this.#deps;
    store.transaction(() => {
      const live: (Wake & { item: WakeItem })[] = [];
      for (const wake of wakes.list(conversation, null)) {
        const item = describeWake(wake, this.#deps);
        if (item) live.push({ ...wake, item });
        else wakes.remove([wake]);
      }
      const taken = takeFitting(live, ({ item }) => item);
      if (taken.length === 0) return;
      const text = oneLine([...new Set(taken.map(({ item }) => item.headline))].join(', '), 2000);
      const { id } = turns.enqueue({ conversation, text, steer: false, origin: 'wake' });
      wakes.claim(taken, id);
      store.afterCommit(() => advance(conversation));
    });
  }

  #journalAnswered(conversation: string, turn_id: string, handled: Wake[]): void {
    this.#deps.journal.append('wakes.answered', {
      conversation,
      turn_id,
      task_ids: [...new Set(handled.flatMap(({ subject, news }) => (news ? [] : subject)))],
      only_decisions: handled.every((wake) => describeWake(wake, this.#deps)?.isAsking),
    });
  }

  #backOff(conversation: string, wasInterrupted: boolean, reason = 'failed'): void {
    const count = (this.#failing.get(conversation)?.count ?? 0) + 1;
    const first = wasInterrupted ? BACK_OFF_MS.interrupted : BACK_OFF_MS.first;
    const until = performance.now() + backoffDelay(count - 1, { ...BACK_OFF_MS, first });
    this.#failing.set(conversation, { count, until });
    if (count !== FAILURES_BEFORE_ALERT || wasInterrupted) return;
    const text = `The captain's turns in "${conversation}" keep failing (${reason}). Its wakes are kept, and it tries less and less often.`;
    raiseAlert(this.#deps.journal, { about: 'wakes', text });
  }
}
