import { dayOf } from '../core/ids.ts';
import type { Store } from '../core/store.ts';
import { addCounts, NO_USAGE, type Usage } from './tokens.ts';

/** The last is for what the captain was woken about, such as an agent, which may have any name. */
type Spender = 'captain' | 'woken' | 'agents' | `for ${string}`;

/** Running totals by day, so that a report costs the same however much has been spent. */
export class DailyUsage {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  add(spender: Spender, day: string, more: Usage): void {
    const known = this.list(spender, day).get(day) ?? NO_USAGE;
    this.#store.run('REPLACE INTO tallies VALUES (?, ?, ?)', spender, day, JSON.stringify(addCounts(known, more)));
  }

  list(spender: Spender, firstDay: string): Map<string, Usage> {
    const sql = 'SELECT day, usage FROM tallies WHERE spender = ? AND day >= ?';
    const rows = this.#store.all<{ day: string; usage: string }>(sql, spender, firstDay);
    return new Map(rows.map(({ day, usage }) => [day, JSON.parse(usage)]));
  }

  prune(before: string): void {
    this.#store.run('DELETE FROM tallies WHERE day < ?', dayOf(Date.parse(before)));
  }
}
