import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { migrations } from '../../src/core/migrations.ts';
import { inspectStore, Store } from '../../src/core/store.ts';
import { scratchFolder, scratchStore, thrownBy } from '../../testkit/scratch.ts';

const newer = [...migrations, 'CREATE TABLE future (x)'];
const filesBeside = (path) => readdirSync(dirname(path)).map((name) => [name, readFileSync(join(dirname(path), name))]);

test('a new store is private, in WAL mode and at the newest format', () => {
  const { path, store } = scratchStore();
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(store.column(z.string(), 'PRAGMA journal_mode')[0]).toBe('wal');
  expect(inspectStore(path)).toBe(migrations.length);
});

test('an older store gets only the migrations that it lacks, and keeps its rows', () => {
  const { path, store, journal } = scratchStore();
  journal.append('kept', {});
  store.close();
  const upgraded = new Store(path, newer);
  expect(upgraded.rows(z.any(), 'SELECT type FROM journal')).toEqual([{ type: 'kept' }]);
  expect(upgraded.rows(z.any(), 'SELECT * FROM future')).toEqual([]);
});

test('a migration that fails leaves the store as it was', () => {
  const { path, store } = scratchStore();
  store.close();
  expect(() => new Store(path, [...migrations, 'CREATE TABLE half (x); NOT SQL'])).toThrow(/syntax error/);
  expect(new Store(path).number("SELECT count(*) FROM sqlite_schema WHERE name = 'half'")).toBe(0);
});

test('a store from a newer Clankie is refused, and not a byte beside it changes', () => {
  const path = join(scratchFolder(), 'clankie.db');
  new Store(path, newer).close();
  const before = filesBeside(path);
  expect(thrownBy(() => new Store(path))).toMatchObject({
    code: 'store_too_new',
    message: `${path} has format ${newer.length}, and this Clankie knows formats up to ${migrations.length}.`,
  });
  expect(filesBeside(path)).toEqual(before);
});

test('a newer format that is still only in the write-ahead log is refused too', () => {
  const { path, store } = scratchStore();
  store.close();
  const open = new Store(path, newer);
  const before = [readFileSync(path), readFileSync(`${path}-wal`)];
  expect(thrownBy(() => new Store(path)).code).toBe('store_too_new');
  expect([readFileSync(path), readFileSync(`${path}-wal`)]).toEqual(before);
  open.close();
});

test('a file that is no database is reported and kept', () => {
  const path = join(scratchFolder(), 'clankie.db');
  writeFileSync(path, 'not a database '.repeat(500));
  expect(thrownBy(() => new Store(path)).code).toBe('store_damaged');
  expect(readFileSync(path, 'utf8')).toBe('not a database '.repeat(500));
});

test('a transaction that throws writes nothing and announces nothing', () => {
  const { store, journal } = scratchStore();
  let announced = 0;
  const attempt = (fails) =>
    store.transaction(() => {
      journal.append('fact', {});
      store.afterCommit(() => announced++);
      if (fails) throw new Error('no');
    });
  expect(() => attempt(true)).toThrow('no');
  expect([journal.read(0).length, announced]).toEqual([0, 0]);
  attempt(false);
  expect([journal.read(0).length, announced]).toEqual([1, 1]);
});
