import { createHash } from 'node:crypto';
import * as z from 'zod';
import { ClankieError, type Failure, toClankieError } from './errors.ts';
import { newId, now } from './ids.ts';
import type { Journal } from './journal.ts';
import { fromColumn, type Store, toColumn } from './store.ts';

export const receiptSchema = z.object({
  id: z.string(),
  operation: z.string(),
  caller: z.string(),
  key: z.string().nullable(),
  delivery_state: z.enum(['queued', 'delivered', 'not_delivered', 'delivery_unknown']),
  reason: z.string().nullable(),
  evidence: z.string().nullable(),
  created_at: z.string(),
  updated_at: z.string(),
});

export type Receipt = z.infer<typeof receiptSchema>;
export type Settlement = Pick<Receipt, 'delivery_state'> & Partial<Pick<Receipt, 'reason' | 'evidence'>>;
export type ReceiptNotice = { id: string; replayed: boolean };
export type Intent = {
  caller: string;
  key: string | undefined;
  operation: string;
  input: unknown;
  /** Told of the receipt as soon as there is one, so even if the change then fails. */
  onReceipt?(receipt: ReceiptNotice): void;
};
export type LedgerEntry<Result> = { receiptId: string; result: Result };

type Row = Receipt & { fingerprint: string; result: string | null; error: string | null };

/** Every change passes through here, and leaves a receipt that survives a crash. */
export class Ledger {
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #inFlight = new Map<string, Promise<unknown>>();

  constructor(store: Store, journal: Journal) {
    this.#store = store;
    this.#journal = journal;
  }

  /** How many keyed changes are being made now. */
  get inFlightCount(): number {
    return this.#inFlight.size;
  }

  /** Runs `first` unless this key has been used, in which case it gives the first result or failure again. */
  async once<Result>(
    intent: Intent,
    first: () => Promise<LedgerEntry<Result>>,
  ): Promise<LedgerEntry<Result> & { replayed: boolean }> {
    if (intent.key === undefined) return { ...(await first()), replayed: false };
    const slot = `${intent.caller}\n${intent.key}`;
    while (this.#inFlight.has(slot)) await this.#inFlight.get(slot)?.catch(() => {});
    const row = this.#store.get<Row>('SELECT * FROM receipts WHERE caller = ? AND key = ?', intent.caller, intent.key);
    if (row) return { ...replay<Result>(row, intent), replayed: true };
    const attempt = first();
    this.#inFlight.set(slot, attempt);
    try {
      return { ...(await attempt), replayed: false };
    } finally {
      this.#inFlight.delete(slot);
    }
  }

  /** A change to the store alone: it and its receipt are one transaction. If it throws, the key stays unused. */
  commit<Result>(intent: Intent, change: (receiptId: string) => Result): LedgerEntry<Result> {
    return this.#store.transaction(() => {
      const receiptId = this.#open(intent, { delivery_state: 'delivered', evidence: 'store' });
      const result = change(receiptId);
      this.#store.run('UPDATE receipts SET result = ? WHERE id = ?', JSON.stringify(result), receiptId);
      return { receiptId, result };
    });
  }

  /**
   * A change to the outside world. The receipt reads unknown before it starts, so a crash needs no repair.
   * `change` throws a ClankieError other than `delivery_unknown` only when it is sure that nothing happened.
   */
  async perform<Result>(intent: Intent, change: () => Promise<Result>): Promise<LedgerEntry<Result>> {
    const receiptId = this.#open(intent, { delivery_state: 'delivery_unknown', reason: 'no_reply_yet' });
    const close = (settlement: Settlement, result: unknown, error?: Failure) =>
      this.#store.transaction(() => {
        this.settle(receiptId, settlement);
        const sql = 'UPDATE receipts SET result = ?, error = ? WHERE id = ?';
        this.#store.run(sql, toColumn(result), toColumn(error), receiptId);
      });
    let result: Result;
    try {
      result = await change();
    } catch (thrown) {
      const error = toClankieError(thrown);
      const isCertain = error === thrown && error.code !== 'delivery_unknown';
      const delivery_state = isCertain ? 'not_delivered' : 'delivery_unknown';
      close({ delivery_state, reason: error.code }, null, error.toJSON());
      throw error;
    }
    close({ delivery_state: 'delivered', evidence: 'reply' }, result);
    return { receiptId, result };
  }

  settle(id: string, { delivery_state, reason = null, evidence = null }: Settlement): void {
    this.#store.transaction(() => {
      const sql = 'UPDATE receipts SET delivery_state = ?, reason = ?, evidence = ?, updated_at = ? WHERE id = ?';
      this.#store.run(sql, delivery_state, reason, evidence, now(), id);
      this.#journal.append('receipt.changed', { receipt_id: id, delivery_state, reason, evidence });
    });
  }

  find(id: string): Receipt {
    const row = this.#store.get<Row>('SELECT * FROM receipts WHERE id = ?', id);
    if (!row) throw new ClankieError('not_found', `There is no receipt ${id}.`, { hint: 'Run `clankie receipts`.' });
    return receiptSchema.parse(row);
  }

  /** Waits for a change that is under way with this key, so that no receipt means that nothing was done. */
  async findByKey(caller: string, key: string): Promise<Receipt | undefined> {
    const slot = `${caller}\n${key}`;
    while (this.#inFlight.has(slot)) await this.#inFlight.get(slot)?.catch(() => {});
    const row = this.#store.get<Row>('SELECT * FROM receipts WHERE caller = ? AND key = ?', caller, key);
    return row && receiptSchema.parse(row);
  }

  /** Newest first. */
  list(most: number): Receipt[] {
    const rows = this.#store.all<Row>('SELECT * FROM receipts ORDER BY rowid DESC LIMIT ?', most);
    return rows.map((row) => receiptSchema.parse(row));
  }

  /** The changes whose keys begin so, oldest first, each with its result or failure as JSON. */
  listByKey(caller: string, prefix: string): (Receipt & { outcome: string | null })[] {
    const sql = 'SELECT * FROM receipts WHERE caller = ?1 AND key >= ?2 AND key < ?2 || char(1114111) ORDER BY rowid';
    const rows = this.#store.all<Row>(sql, caller, prefix);
    return rows.map((row) => ({ ...receiptSchema.parse(row), outcome: row.error ?? row.result }));
  }

  prune(before: string): void {
    this.#store.run("DELETE FROM receipts WHERE updated_at < ? AND delivery_state != 'queued'", before);
  }

  #open(intent: Intent, { delivery_state, reason = null, evidence = null }: Settlement): string {
    const [id, at] = [newId('r'), now()];
    this.#store.run(
      `INSERT INTO receipts (id, caller, key, operation, fingerprint, delivery_state, reason, evidence, created_at,
         updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, intent.caller, intent.key ?? null, intent.operation, fingerprint(intent)],
      ...[delivery_state, reason, evidence, at, at],
    );
    this.#store.afterCommit(() => intent.onReceipt?.({ id, replayed: false }));
    return id;
  }
}

function replay<Result>(row: Row, intent: Intent): LedgerEntry<Result> {
  const details = { receipt_id: row.id };
  if (row.fingerprint !== fingerprint(intent)) {
    throw new ClankieError('key_reused', `The key "${intent.key}" was already used for a different request.`, details);
  }
  intent.onReceipt?.({ id: row.id, replayed: true });
  const failure = fromColumn<Failure>(row.error);
  if (failure) throw ClankieError.from(failure);
  if (row.result === null) {
    throw new ClankieError('delivery_unknown', 'The service stopped while it was doing this.', details);
  }
  return { receiptId: row.id, result: JSON.parse(row.result) };
}

function fingerprint({ operation, input }: Intent): string {
  const sortKeys = (_: string, value: unknown) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return createHash('sha256')
    .update(JSON.stringify([operation, input], sortKeys))
    .digest('hex');
}
