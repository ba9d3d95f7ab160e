import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Output } from '../../client/types.ts';
import { build } from '../../core/build.ts';
import { ClankieError, codeOf, messageOf } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { type GenerationRef, INSTALLED, readPointer, runtimeFiles } from '../../core/generation.ts';
import { Journal } from '../../core/journal.ts';
import { Ledger } from '../../core/ledger.ts';
import { limits } from '../../core/limits.ts';
import { migrations } from '../../core/migrations.ts';
import type { Places } from '../../core/places.ts';
import { fromColumn, Store, toColumn } from '../../core/store.ts';
import { oneLine } from '../../core/text.ts';
import { EPOCH, hashContract } from '../../integrations/mcp/contract.ts';

export type GenerationInfo = Output<'runtime.describe'>;
export type Generation = GenerationRef & GenerationInfo & { source: string | null; staged_at: string | null };

// The first of the store's own steps has the ledger and the journal.
const STEPS = [
  `${migrations[0]}
  CREATE TABLE generations (number INTEGER PRIMARY KEY AUTOINCREMENT, data TEXT NOT NULL) STRICT;`,
];

const IS_OPEN = "reason = 'no_reply_yet'";

/** The generations, and the ledger of their changes. It is apart from the store, whose format a change may move on. */
export class GenerationStore {
  readonly ledger: Ledger;
  readonly #journal: Journal;
  readonly #store: Store;
  readonly #places: Places;

  constructor(places: Places) {
    makePrivateDirectory(places.state);
    makePrivateDirectory(places.runtime);
    this.#places = places;
    this.#store = openRecords(places);
    this.#journal = new Journal(this.#store);
    this.ledger = new Ledger(this.#store, this.#journal);
  }

  /** Newest first. */
  listStaged(): Generation[] {
    const rows = this.#store.all<{ number: number; data: string }>('SELECT * FROM generations ORDER BY number DESC');
    return rows.map(({ number, data }) => ({ id: `g${number}`, ...JSON.parse(data) }));
  }

  async find(id: string): Promise<Generation> {
    const found = id === INSTALLED.id ? await describeInstalled() : this.listStaged().find((each) => each.id === id);
    if (found) return found;
    throw new ClankieError('not_found', `There is no generation ${oneLine(id, 80)}.`, {
      hint: 'Run `clankie runtime list`.',
    });
  }

  add(generation: Omit<Generation, 'id'>): Generation {
    const { id } = this.#store.run('INSERT INTO generations (data) VALUES (?)', JSON.stringify(generation));
    return { id: `g${id}`, ...generation };
  }

  /** Its files go at the next `prune`. */
  remove(id: string): void {
    this.#store.run('DELETE FROM generations WHERE number = ?', Number(id.slice(1)));
  }

  /** Notes what the change under way will give, in one transaction with `work`, in case it is killed before it can. */
  recordResult<Result>(work: () => Result): Result {
    return this.#store.transaction(() => {
      const result = work();
      this.#store.run(`UPDATE receipts SET result = ? WHERE ${IS_OPEN}`, JSON.stringify(result));
      return result;
    });
  }

  /** Call with the lock held. Settles the receipt of a change that was killed, and gives whether there was one. */
  settleKilled(): boolean {
    type Row = { id: string; result: string | null; created_at: string };
    const rows = this.#store.all<Row>(`SELECT id, result, created_at FROM receipts WHERE ${IS_OPEN}`);
    for (const { id, result, created_at } of rows) {
      const { active, failed, at } = readPointer(this.#places);
      const expected = fromColumn<{ to?: string }>(result);
      const hasMoved = at >= Date.parse(created_at) && [active.id, failed?.id].includes(expected?.to);
      this.#store.transaction(() => {
        if (expected && (!expected.to || hasMoved))
          return this.ledger.settle(id, { delivery_state: 'delivered', evidence: 'store' });
        const hint = 'Run it again, with another key if it had one.';
        const error = new ClankieError('cancelled', 'It was killed before it had changed anything.', { hint });
        this.#store.run('UPDATE receipts SET result = NULL, error = ? WHERE id = ?', toColumn(error.toJSON()), id);
        this.ledger.settle(id, { delivery_state: 'not_delivered', reason: error.code });
      });
    }
    return rows.length > 0;
  }

  /** Call with the lock held. It also clears up after a change that was killed. */
  prune(): void {
    const { active, previous } = readPointer(this.#places);
    const staged = this.listStaged();
    const idle = staged.filter(({ id }) => id !== active.id && id !== previous?.id);
    for (const { id } of idle.slice(limits.keptGenerations - (staged.length - idle.length))) this.remove(id);

    const { generations, reports, trial } = runtimeFiles(this.#places);
    const inUse = [active, previous, ...this.listStaged()].map((each) => each?.root ?? '');
    const before = Date.now() - limits.retentionDays * 86_400_000;
    const backups = listFolder(this.#places.backups).filter((path) => /\/activation-[^/]+$/.test(path));
    const spare = [
      trial,
      ...listFolder(generations).filter(
        (path) => !inUse.some((root) => root.includes(`${path.slice(generations.length)}/`)),
      ),
      ...listFolder(reports).filter((path) => (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? before) < before),
      ...backups.filter((path) => path.endsWith('.partial')),
      ...backups.filter((path) => !path.endsWith('.partial')).slice(0, -limits.keptBackups),
    ];
    for (const path of spare) rmSync(path, { recursive: true, force: true });
    this.ledger.prune(new Date(before).toISOString());
    this.#journal.prune(new Date(before).toISOString(), limits.journalEvents);
  }

  close(): void {
    this.#store.close();
  }
}

/** The commands that change generations always run the installed package's code, so it is this code. */
export async function describeInstalled(): Promise<Generation> {
  const traits = { version: build.version, format: migrations.length, epoch: EPOCH };
  return { ...INSTALLED, ...traits, contract_hash: await hashContract(), source: null, staged_at: null };
}

function openRecords(places: Places): Store {
  try {
    return new Store(runtimeFiles(places).records, STEPS);
  } catch (error) {
    if (codeOf(error) !== 'store_damaged') throw error;
    // It is in no backup, so the usual advice would not help.
    const hint = `Stop Clankie, move ${places.runtime} aside, and stage again. The store is not affected.`;
    throw new ClankieError('store_damaged', messageOf(error), { hint });
  }
}

const listFolder = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder) : []).sort().map((name) => join(folder, name));
