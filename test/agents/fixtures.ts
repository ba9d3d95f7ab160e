import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openDatabase } from '../../src/core/sqlite.ts';
import { localHost } from '../../src/hosts/local.ts';

const FIXTURES = join(import.meta.dirname, '../fixtures');

/**
 * Reads of pi 1.10.0, Claude Code 2.1.358, Codex 0.177, OpenCode 1.19.5 and (as `v2-`) 2.2.5 in herdr 0.8.2, with long
 * runs of one row shortened. `expect` is model-labelled, from the state that was set up for the recording.
 */
export const screens = readdirSync(join(FIXTURES, 'screens')).flatMap((kind) =>
  readdirSync(join(FIXTURES, 'screens', kind)).map((file) => ({
    kind,
    name: file.replace('.json', ''),
    ...JSON.parse(readFileSync(join(FIXTURES, 'screens', kind, file), 'utf8')),
  })),
);

export const screenOf = (kind, name) => screens.find((screen) => screen.kind === kind && screen.name === name).ansi;

/** Records of the same versions, without system prompts and with long strings cut. */
export const recordPath = (name) => join(FIXTURES, 'records', `${name}.jsonl`);

export const entriesOf = (name) =>
  readFileSync(recordPath(name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const toLines = (...entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');

export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ck')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const TABLES = {
  1: `CREATE TABLE session (id PRIMARY KEY, parent_id, directory, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, data);`,
  2: `CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, directory, time_created, time_updated);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, data);
    CREATE TABLE session_inbox (id PRIMARY KEY, session_id, type, payload, enqueued_seq, time_created);
    CREATE TABLE job (id PRIMARY KEY, session_id, time_created);`,
};

/** An OpenCode store, with the tables of these versions. The function that it returns adds or replaces a row. */
export function createStore(path, versions = [1]) {
  const database = openDatabase(path);
  onTestFinished(() => database.close());
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF');
  for (const version of versions) database.exec(TABLES[version]);
  return ({ table, ...row }) => {
    const values = Object.values(row).map((value) =>
      value && typeof value === 'object' ? JSON.stringify(value) : value,
    );
    database.prepare(`REPLACE INTO ${table} (${Object.keys(row)}) VALUES (${values.map(() => '?')})`).run(...values);
  };
}

export async function readAll(kind, source, from = '', host = localHost) {
  const steps = [];
  for (let cursor = from; ; ) {
    const reading = await kind.read(host, source, cursor);
    steps.push(...reading.steps);
    cursor = reading.cursor;
    if (!reading.more) return { ...reading, steps };
  }
}

/** Prompts and endings, a short line each. A provisional ending has a question mark. */
export const storyOf = (steps) =>
  steps.flatMap((step) => {
    if (step.type === 'prompt' || step.type === 'queued') return `${step.type} ${step.text}`;
    if (step.type !== 'ended') return [];
    return `${step.outcome}${step.provisional ? '?' : ''} ${step.error ?? step.answer ?? ''}`.trim();
  });

export const totalOf = (steps, field) =>
  steps.reduce((sum, step) => sum + (step.type === 'usage' ? step[field] : 0), 0);
