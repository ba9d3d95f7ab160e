import { closeSync, existsSync, openSync, readSync, renameSync, statSync, writeFileSync } from 'node:fs';
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import type { ZodType } from 'zod';
import { ClankieError, messageOf } from './errors.ts';
import { migrations } from './migrations.ts';
import { openDatabase } from './sqlite.ts';
import { isCorruption } from './sqlite-errors.ts';

/** The SQLite database that holds everything Clankie must not forget. Only the service writes to it. */
export class Store {
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #afterCommit: (() => void)[] | undefined;

  constructor(path: string, steps = migrations) {
    inspectStore(path, { newest: steps.length });
    if (!existsSync(path)) createStore(path);
    this.#database = openDatabase(path, { timeout: 5000 });
    // FULL, because a receipt has to be on disk before the change that it announces is made.
    this.#database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON');
    for (let version = readVersion(this.#database); version < steps.length; version++) {
      this.transaction(() => this.#database.exec(`${steps[version]}; PRAGMA user_version = ${version + 1}`));
    }
  }

  /** The first row that a query gives, checked against its schema. */
  row<Row>(schema: ZodType<Row>, sql: string, ...values: SQLInputValue[]): Row | undefined {
    const row = this.#prepare(sql).get(...values);
    return row && schema.parse(row);
  }

  rows<Row>(schema: ZodType<Row>, sql: string, ...values: SQLInputValue[]): Row[] {
    return [...this.eachRow(schema, sql, ...values)];
  }

  /** Rows one at a time, for a reader that may stop early. */
  *eachRow<Row>(schema: ZodType<Row>, sql: string, ...values: SQLInputValue[]): Iterable<Row> {
    for (const row of this.#prepare(sql).iterate(...values)) yield schema.parse(row);
  }

  /** The only column of each row. */
  column<Value>(schema: ZodType<Value>, sql: string, ...values: SQLInputValue[]): Value[] {
    const rows = this.#prepare(sql).all(...values);
    return rows.map((row) => schema.parse(Object.values(row)[0]));
  }

  /** The number that a query gives, such as a count. No row, or NULL, is 0. */
  number(sql: string, ...values: SQLInputValue[]): number {
    return Number(Object.values(this.#prepare(sql).get(...values) ?? {})[0] ?? 0);
  }

  run(sql: string, ...values: SQLInputValue[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#prepare(sql).run(...values);
    return { changes: Number(changes), id: Number(lastInsertRowid) };
  }

  /** Runs `work` wholly or not at all. Inside another transaction it becomes part of that one. */
  transaction<T>(work: () => T): T {
    if (this.#afterCommit) return work();
    const callbacks: (() => void)[] = [];
    this.#database.exec('BEGIN IMMEDIATE');
    this.#afterCommit = callbacks;
    let result: T;
    try {
      result = work();
      this.#database.exec('COMMIT');
    } catch (error) {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
      throw error;
    } finally {
      this.#afterCommit = undefined;
    }
    for (const callback of callbacks) callback();
    return result;
  }

  /** Skips the fsync. The writes survive a crash of this process, but not a loss of power. */
  withoutFsync(work: () => void): void {
    this.#database.exec('PRAGMA synchronous = NORMAL');
    try {
      work();
    } finally {
      this.#database.exec('PRAGMA synchronous = FULL');
    }
  }

  /** Delays a side effect until the current transaction, if any, has committed. */
  afterCommit(callback: () => void): void {
    if (this.#afterCommit) this.#afterCommit.push(callback);
    else callback();
  }

  close(): void {
    this.#database.close();
  }

  #prepare(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/** Gives the store's version, or 0 if there is none, without writing to it. Throws if it is damaged or too new. */
export function inspectStore(path: string, { newest = migrations.length, thorough = false } = {}): number {
  const [size, logSize] = [path, `${path}-wal`].map((file) => statSync(file, { throwIfNoEntry: false })?.size);
  if (size === undefined && !logSize) return 0;
  const damaged = (why: string) => new ClankieError('store_damaged', `${path} is damaged: ${why}`);
  // SQLite would treat an empty or missing file as a new database, and discard the write-ahead log.
  if (!size) throw damaged(size === 0 ? 'it is empty.' : `it is missing, and ${path}-wal is not.`);
  const refuseNewer = (version: number) => {
    if (version <= newest) return version;
    const message = `${path} has format ${version}, and this Clankie knows formats up to ${newest}.`;
    throw new ClankieError('store_too_new', message);
  };
  // The header comes first: even a read-only connection creates files beside the store.
  refuseNewer(readHeaderVersion(path));
  const database = openDatabase(path, { readOnly: true, timeout: 5000 });
  try {
    const version = refuseNewer(readVersion(database));
    database.exec('SELECT count(*) FROM sqlite_schema');
    const verdict = thorough ? database.prepare('PRAGMA quick_check(1)').get()?.quick_check : 'ok';
    if (verdict !== 'ok') throw damaged(`${verdict}`);
    return version;
  } catch (error) {
    throw isCorruption(error) ? damaged(`${messageOf(error)}.`) : error;
  } finally {
    database.close();
  }
}

/** Creates the file by renaming, with its header written, so that an empty file always means damage. */
function createStore(path: string): void {
  const draft = `${path}.new`;
  writeFileSync(draft, '', { mode: 0o600 });
  const database = openDatabase(draft);
  database.exec('PRAGMA journal_mode = WAL');
  database.close();
  renameSync(draft, path);
}

function readVersion(database: DatabaseSync): number {
  return Number(database.prepare('PRAGMA user_version').get()?.user_version);
}

function readHeaderVersion(path: string): number {
  const header = Buffer.alloc(64);
  const file = openSync(path, 'r');
  readSync(file, header);
  closeSync(file);
  return header.toString('latin1').startsWith('SQLite format 3') ? header.readInt32BE(60) : 0;
}

export const toColumn = (value: unknown): string | null => (value == null ? null : JSON.stringify(value));
