import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { build } from '../../core/build.ts';
import { jsonColumn } from '../../core/columns.ts';
import { ClankieError, codeOf, messageOf } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { type GenerationRef, INSTALLED, readPointer, runtimeFiles } from '../../core/generation.ts';
import { Journal } from '../../core/journal.ts';
import { Ledger } from '../../core/ledger.ts';
import { limits } from '../../core/limits.ts';
import { migrations } from '../../core/migrations.ts';
import type { Places } from '../../core/places.ts';
import { Store, toColumn } from '../../core/store.ts';
import { oneLine } from '../../core/text.ts';
import { EPOCH, hashContract } from '../../integrations/mcp/contract.ts';

// Loose, because a newer generation may say more about itself.
const infoSchema = z.looseObject({ version: z.string(), format: z.int(), epoch: z.int(), contract_hash: z.string() });
const stagedSchema = infoSchema.extend({
  root: z.string(),
  source: z.string().nullable(),
  staged_at: z.string().nullable(),
});
const generationRow = z.object({ number: z.int(), data: jsonColumn(stagedSchema) });
const openReceiptRow = z.object({
  id: z.string(),
  result: jsonColumn(z.object({ to: z.string().optional() })).nullable(),
  created_at: z.string(),
});

export type GenerationInfo = z.infer<typeof infoSchema>;
export type Generation = GenerationRef & GenerationInfo & { source: string | null; staged_at: string | null };

/** What each step of a change to the generations works with. */
export type ChangeContext = { places: Places; generations: GenerationStore; note(message: string): void };

// The main store's first migration creates the ledger and the journal.
const MIGRATIONS = [
  `${migrations[0]}
  CREATE TABLE generations (number INTEGER PRIMARY KEY AUTOINCREMENT, data TEXT NOT NULL) STRICT;`,
];

const IS_OPEN = "reason = 'no_reply_yet'";

/** The generations and the ledger of their changes. Separate from the main store, which a switch may migrate. */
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
    const rows = this.#store.rows(generationRow, 'SELECT * FROM generations ORDER BY number DESC');
    return rows.map(({ number, data }) => ({ id: `g${number}`, ...data }));
  }

  async find(id: string): Promise<Generation> {
    const found = id === INSTALLED.id ? await describeInstalled() : this.listStaged().find((each) => each.id === id);
    if (found) return found;
    const hint = 'Run `clankie runtime list`.';
    throw new ClankieError('not_found', `There is no generation ${oneLine(id, 80)}.`, { hint });
  }

  add(generation: z.infer<typeof stagedSchema>): Generation {
    const { id } = this.#store.run('INSERT INTO generations (data) VALUES (?)', JSON.stringify(generation));
    return { id: `g${id}`, ...generation };
  }

  /** The next `prune` deletes its files. */
  remove(id: string): void {
    this.#store.run('DELETE FROM generations WHERE number = ?', Number(id.slice(1)));
  }

  /** Saves the result of `work` on the open receipt, in one transaction, in case the process is killed next. */
  recordResult<Result>(work: () => Result): Result {
    return this.#store.transaction(() => {
      const result = work();
      this.#store.run(`UPDATE receipts SET result = ? WHERE ${IS_OPEN}`, JSON.stringify(result));
      return result;
    });
  }

  /** Call with the lock held. Settles the receipt of a killed change, and returns whether there was one. */
  settleKilled(): boolean {
    const rows = this.#store.rows(openReceiptRow, `SELECT id, result, created_at FROM receipts WHERE ${IS_OPEN}`);
    for (const { id, result: expected, created_at } of rows) {
      const { active, failed, at } = readPointer(this.#places);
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

  /** Call with the lock held. Also removes what a killed change left. */
  prune(): void {
    const { active, previous } = readPointer(this.#places);
    const staged = this.listStaged();
    const idle = staged.filter(({ id }) => id !== active.id && id !== previous?.id);
    for (const { id } of idle.slice(limits.keptGenerations - (staged.length - idle.length))) this.remove(id);

    const { generations, reports, trial } = runtimeFiles(this.#places);
    const inUse = [active, previous, ...this.listStaged()].flatMap((each) => each?.root ?? []);
    const before = Date.now() - limits.retentionDays * 86_400_000;
    const backups = listFolder(this.#places.backups).filter((path) => /\/activation-[^/]+$/.test(path));
    const isInUse = (path: string) => inUse.some((root) => root.includes(`${path.slice(generations.length)}/`));
    const unused = [
      trial,
      ...listFolder(generations).filter((path) => !isInUse(path)),
      ...listFolder(reports).filter((path) => (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? before) < before),
      ...backups.filter((path) => path.endsWith('.partial')),
      ...backups.filter((path) => !path.endsWith('.partial')).slice(0, -limits.keptBackups),
    ];
    for (const path of unused) rmSync(path, { recursive: true, force: true });
    this.ledger.prune(new Date(before).toISOString());
    this.#journal.prune(new Date(before).toISOString(), limits.journalEvents);
  }

  close(): void {
    this.#store.close();
  }
}

/** `runtime` commands always run the installed package, so this process describes itself. */
export async function describeInstalled(): Promise<Generation> {
  const info = { version: build.version, format: migrations.length, epoch: EPOCH };
  return { ...INSTALLED, ...info, contract_hash: await hashContract(), source: null, staged_at: null };
}

function openRecords(places: Places): Store {
  try {
    return new Store(runtimeFiles(places).records, MIGRATIONS);
  } catch (error) {
    if (codeOf(error) !== 'store_damaged') throw error;
    // No backup holds this file, so the usual hint would not help.
    const hint = `Stop Clankie, move ${places.runtime} aside, and stage again. The store is not affected.`;
    throw new ClankieError('store_damaged', messageOf(error), { hint });
  }
}

const listFolder = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder) : []).sort().map((name) => join(folder, name));
