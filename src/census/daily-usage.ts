import * as z from 'zod';
import { jsonColumn } from '../core/columns.ts';
import { dayOf } from '../core/ids.ts';
import type { Store } from '../core/store.ts';
import { addCounts, NO_USAGE, type Usage, usageSchema } from './tokens.ts';

/** `for X` is the share of the captain's woken turns that was about X. The prefix keeps any name from clashing. */
type Spender = 'captain' | 'woken' | 'agents' | `for ${string}`;

/** A provider's nonsense can leave a count that is not a number, which must not make its row unreadable. */
export const usageColumn = jsonColumn(usageSchema.catch(NO_USAGE));

const rowSchema = z.object({ day: z.string(), usage: usageColumn });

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
    const rows = this.#store.rows(rowSchema, sql, spender, firstDay);
    return new Map(rows.map(({ day, usage }) => [day, usage]));
  }

  prune(before: string): void {
    this.#store.run('DELETE FROM tallies WHERE day < ?', dayOf(Date.parse(before)));
  }
}
