import { hash } from 'node:crypto';
import { DatabaseSync, type SQLOutputValue } from 'node:sqlite';
import type { Places } from '../src/core/places.ts';
import { worktreesOf } from '../src/work/tasks/relocate.ts';

const DAY_MS = 86_400_000;
const ID = /\b(task-|[rtd]_)([0-9a-f]{8,16})\b/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=At":)\d{13}/g;
// SQLite numbers these again.
const SERIALS: Record<string, string> = {
  journal: 'cursor',
  tasks: 'position',
  turns: 'position',
  prompts: 'position',
  messages: 'id',
};

/** How many rows each table gets. The other tables' rows are copied with the task, receipt or turn that they belong to. */
export const AGED = { journal: 1_000_000, receipts: 100_000, tasks: 10_000, turns: 10_000, decisions: 10_000 };

type Row = Record<string, SQLOutputValue>;

const countIn = (store: DatabaseSync, table: string) =>
  Number(store.prepare(`SELECT count(*) AS count FROM ${table}`).get()?.count);

/**
 * Copies the rows that real work left in `seed` into the store at `path` until it is that large, each copy under new
 * ids, and spread evenly from `fromDays` to `toDays` ago.
 */
export function age(seed: string, path: string, { fromDays = 29, toDays = 0, share = 1 } = {}) {
  const [source, store] = [new DatabaseSync(seed, { readOnly: true }), new DatabaseSync(path)];
  const copiesOf = (table: keyof typeof AGED) => Math.ceil((AGED[table] * share) / countIn(source, table));

  function fill(table: string, copies: number, rewrite = (row: Row, _shiftMs: number) => row) {
    const rows = source.prepare(`SELECT * FROM ${table}`).all();
    const [first] = rows;
    if (!first) throw new Error(`The work that seeds the store left nothing in ${table}.`);
    const columns = Object.keys(first).filter((column) => column !== SERIALS[table]);
    const insert = store.prepare(`INSERT OR IGNORE INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`);
    for (let copy = 0; copy < copies; copy++) {
      const shiftMs = Math.round((fromDays - ((fromDays - toDays) * copy) / copies) * DAY_MS);
      for (const row of rows) {
        const fresh = rewrite(row, shiftMs);
        insert.run(...columns.map((column) => renew(fresh[column] ?? null, `${fromDays} ${copy}`, shiftMs)));
      }
    }
  }

  store.exec('PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN');
  // Ages must rise with the cursor.
  store.exec('DELETE FROM journal');
  for (const table of ['journal', 'tasks', 'decisions', 'turns'] as const) fill(table, copiesOf(table));
  for (const table of ['worktrees', 'assignments', 'checks', 'landings']) fill(table, copiesOf('tasks'));
  fill('receipts', copiesOf('receipts'), (row, shiftMs) => ({ ...row, key: row.key ? `${row.key} ${shiftMs}` : null }));
  fill('prompts', copiesOf('receipts'), (row, shiftMs) => ({ ...row, record: `${row.record} ${shiftMs}` }));
  fill('prompt_texts', copiesOf('receipts'));
  fill('messages', copiesOf('turns'));
  fill('spending', copiesOf('turns'), (row, shiftMs) => ({
    ...row,
    day: new Date(Date.now() - shiftMs).toISOString().slice(0, 10),
  }));
  store.exec('COMMIT');
  store.close();
  source.close();
}

function renew(value: SQLOutputValue, copy: string, shiftMs: number) {
  if (typeof value !== 'string') return value;
  return value
    .replace(ID, (id, prefix, digits) => prefix + hash('md5', id + copy).slice(0, digits.length))
    .replace(TIME, (time) =>
      time.endsWith('Z') ? new Date(Date.parse(time) - shiftMs).toISOString() : `${Number(time) - shiftMs}`,
    );
}

export function countRows(path: string) {
  const store = new DatabaseSync(path, { readOnly: true });
  const counts = Object.fromEntries(Object.keys(AGED).map((table) => [table, countIn(store, table)]));
  store.close();
  return counts;
}

/** Makes a copied store this home's own. The service would otherwise take the home for moved, and relocate each task. */
export function adoptStore(places: Places): void {
  const store = new DatabaseSync(places.store);
  store.prepare("UPDATE worktrees SET data = json_set(data, '$.path', ? || task_id)").run(`${worktreesOf(places)}/`);
  store.close();
}
