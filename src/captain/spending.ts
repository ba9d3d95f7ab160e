import type { DailyUsage } from '../census/daily-usage.ts';
import { addCounts, scaleUsage, type Usage } from '../census/tokens.ts';
import { raiseAlert } from '../core/alerts.ts';
import type { Flags } from '../core/flags.ts';
import { dayOf } from '../core/ids.ts';
import type { Journal } from '../core/journal.ts';
import type { Store } from '../core/store.ts';
import type { Turn } from './schemas.ts';

/** What a woken turn used on one day. `subjects` are what it was woken for. */
export type WakeSpending = {
  day: string;
  turn_id: string;
  conversation: string;
  subjects: string[];
  usage: Usage;
};

type Row = Omit<WakeSpending, 'subjects' | 'usage'> & { subjects: string; usage: string };
type Parts = { store: Store; tallies: DailyUsage; journal: Journal; flags: Flags; dailyTokens(): number };

/** The captain's tokens. Each call to the model is recorded as it ends, so a crash loses none of the count. */
export class Spending {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A woken turn's cost falls evenly on its subjects. */
  add({ id, conversation, origin }: Turn, subjects: string[], more: Usage): void {
    const { store, tallies } = this.#parts;
    const day = dayOf(Date.now());
    store.transaction(() => {
      tallies.add('captain', day, more);
      if (origin === 'owner') return;
      tallies.add('woken', day, more);
      for (const subject of subjects) tallies.add(`for ${subject}`, day, scaleUsage(more, 1 / subjects.length));
      const known = store.get<Row>('SELECT usage FROM spending WHERE day = ? AND turn_id = ?', day, id);
      const usage = JSON.stringify(known ? addCounts(more, JSON.parse(known.usage)) : more);
      store.run('REPLACE INTO spending VALUES (?, ?, ?, ?, ?)', day, id, conversation, JSON.stringify(subjects), usage);
    });
  }

  /** A subject's share of the woken turns, by day. */
  listFor(subject: string, firstDay: string): Map<string, Usage> {
    return this.#parts.tallies.list(`for ${subject}`, firstDay);
  }

  /** Newest first. */
  listWakes(firstDay: string, most: number): WakeSpending[] {
    const sql = 'SELECT * FROM spending WHERE day >= ? ORDER BY day DESC, rowid DESC LIMIT ?';
    const rows = this.#parts.store.all<Row>(sql, firstDay, most);
    return rows.map((row) => ({ ...row, subjects: JSON.parse(row.subjects), usage: JSON.parse(row.usage) }));
  }

  countWakes(firstDay: string): number {
    const sql = 'SELECT count(*) AS count FROM spending WHERE day >= ?';
    return this.#parts.store.get<{ count: number }>(sql, firstDay)?.count ?? 0;
  }

  /** Today's tokens, of the turns that the owner did not start. */
  get budget(): { used: number; limit: number } {
    const today = dayOf(Date.now());
    const used = this.#parts.tallies.list('woken', today).get(today)?.total_tokens ?? 0;
    return { used, limit: this.#parts.dailyTokens() };
  }

  /** Whether the day's budget is spent. The owner hears of that once. */
  alertIfSpent(): boolean {
    const { store, journal, flags } = this.#parts;
    const { used, limit } = this.budget;
    const occasion = `${dayOf(Date.now())} ${limit}`;
    if (used < limit || flags.get('budget_told') === occasion) return used >= limit;
    store.transaction(() => {
      flags.set('budget_told', occasion);
      const text = `The captain has used ${used} tokens by itself today, and captain.dailyTokens is ${limit}. Its wakes are kept until tomorrow. You can still talk to it.`;
      raiseAlert(journal, { about: 'budget', text });
    });
    return true;
  }

  prune(before: string): void {
    this.#parts.store.run('DELETE FROM spending WHERE day < ?', dayOf(Date.parse(before)));
    this.#parts.tallies.prune(before);
  }
}
