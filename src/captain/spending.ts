import * as z from 'zod';
import { DailyUsage, usageColumn } from '../census/daily-usage.ts';
import { addCounts, scaleUsage, type Usage, usageSchema } from '../census/tokens.ts';
import { raiseAlert } from '../core/alerts.ts';
import { jsonColumn } from '../core/columns.ts';
import type { Flags } from '../core/flags.ts';
import { dayOf } from '../core/ids.ts';
import type { Journal } from '../core/journal.ts';
import type { Store } from '../core/store.ts';
import type { Turn } from './schemas.ts';

/** What a woken turn used on one day. `subjects` are what it was woken for. */
export const wakeSpendingSchema = z.object({
  day: z.string(),
  turn_id: z.string(),
  conversation: z.string(),
  subjects: z.array(z.string()),
  usage: usageSchema,
});

const spendingRow = wakeSpendingSchema.extend({ subjects: jsonColumn(z.array(z.string())), usage: usageColumn });

type SpendingDependencies = { store: Store; journal: Journal; flags: Flags; dailyTokens(): number };

/** The captain's tokens. Each call to the model is recorded as it ends, so a crash loses none of the count. */
export class Spending {
  readonly daily: DailyUsage;
  readonly #deps: SpendingDependencies;

  constructor(deps: SpendingDependencies) {
    this.#deps = deps;
    this.daily = new DailyUsage(deps.store);
  }

  /** A woken turn's cost is split evenly between its subjects. */
  add({ id, conversation, origin }: Turn, subjects: string[], more: Usage): void {
    const { store } = this.#deps;
    const day = dayOf(Date.now());
    store.transaction(() => {
      this.daily.add('captain', day, more);
      if (origin === 'owner') return;
      this.daily.add('woken', day, more);
      for (const subject of subjects) this.daily.add(`for ${subject}`, day, scaleUsage(more, 1 / subjects.length));
      const [known] = store.column(usageColumn, 'SELECT usage FROM spending WHERE day = ? AND turn_id = ?', day, id);
      const usage = JSON.stringify(known ? addCounts(more, known) : more);
      store.run('REPLACE INTO spending VALUES (?, ?, ?, ?, ?)', day, id, conversation, JSON.stringify(subjects), usage);
    });
  }

  listWakes(firstDay: string, limit: number) {
    const sql = 'SELECT * FROM spending WHERE day >= ? ORDER BY day DESC, rowid DESC LIMIT ?';
    return this.#deps.store.rows(spendingRow, sql, firstDay, limit);
  }

  countWakes(firstDay: string): number {
    return this.#deps.store.number('SELECT count(*) FROM spending WHERE day >= ?', firstDay);
  }

  /** Today's tokens, of the turns that the owner did not start. */
  get budget(): { used: number; limit: number } {
    const today = dayOf(Date.now());
    const used = this.daily.list('woken', today).get(today)?.total_tokens ?? 0;
    return { used, limit: this.#deps.dailyTokens() };
  }

  /** Returns whether the day's budget is spent, and alerts the owner the first time. */
  alertIfSpent(): boolean {
    const { store, journal, flags } = this.#deps;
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
    this.#deps.store.run('DELETE FROM spending WHERE day < ?', dayOf(Date.parse(before)));
    this.daily.prune(before);
  }
}
