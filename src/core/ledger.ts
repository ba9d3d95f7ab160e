import { createHash } from 'node:crypto';
import * as z from 'zod';
import { jsonColumn } from './columns.ts';
import { DELIVERY_STATES } from './delivery-states.ts';
import { ClankieError, type Failure, toClankieError } from './errors.ts';
import { newId, now } from './ids.ts';
import type { Journal } from './journal.ts';
import { type Call, failureSchema } from './operations.ts';
import { type Store, toColumn } from './store.ts';

export const receiptSchema = z.object({
  id: z.string(),
  operation: z.string(),
  caller: z.string(),
  key: z.string().nullable(),
  delivery_state: z.enum(DELIVERY_STATES),
  reason: z.string().nullable(),
  evidence: z.string().nullable(),
  created_at: z.string(),
  updated_at: z.string(),
});

export type Receipt = z.infer<typeof receiptSchema>;
export type Settlement = Pick<Receipt, 'delivery_state'> & Partial<Pick<Receipt, 'reason' | 'evidence'>>;
type Intent = Pick<Call, 'key' | 'onReceipt'> & { caller: string; operation: string; input: unknown };
type LedgerEntry<Result> = { receiptId: string; result: Result };

const receiptWithOutcome = receiptSchema.extend({ outcome: z.string().nullable() });
const replayRow = z.object({
  id: z.string(),
  fingerprint: z.string(),
  result: z.string().nullable(),
  error: jsonColumn(failureSchema).nullable(),
});

const BY_KEY = 'SELECT * FROM receipts WHERE caller = ? AND key = ?';

/** Every change passes through here, and leaves a receipt that survives a crash. */
export class Ledger {
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #inFlight = new Map<string, Promise<unknown>>();

  constructor(store: Store, journal: Journal) {
    this.#store = store;
    this.#journal = journal;
  }

  get inFlightCount(): number {
    return this.#inFlight.size;
  }

  /** Runs `first`, unless the key has been used: then it repeats the first result or failure. */
  async once<Result>(intent: Intent, first: () => Promise<LedgerEntry<Result>>) {
    if (intent.key === undefined) return { ...(await first()), replayed: false };
    const callerKey = `${intent.caller}\n${intent.key}`;
    while (this.#inFlight.has(callerKey)) await this.#inFlight.get(callerKey)?.catch(() => {});
    const row = this.#store.row(replayRow, BY_KEY, intent.caller, intent.key);
    if (row) return { ...replay<Result>(row, intent), replayed: true };
    const attempt = first();
    this.#inFlight.set(callerKey, attempt);
    try {
      return { ...(await attempt), replayed: false };
    } finally {
      this.#inFlight.delete(callerKey);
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
   * A change to the outside world. Its receipt says `delivery_unknown` until it ends, so a crash needs no repair.
   * `change` may throw any other ClankieError only if it is sure that nothing happened.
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
    const receipt = this.#store.row(receiptSchema, 'SELECT * FROM receipts WHERE id = ?', id);
    if (receipt) return receipt;
    throw new ClankieError('not_found', `There is no receipt ${id}.`, { hint: 'Run `clankie receipts`.' });
  }

  /** Waits for a running change with this key, so that a missing receipt proves that nothing was done. */
  async findByKey(caller: string, key: string): Promise<Receipt | undefined> {
    const callerKey = `${caller}\n${key}`;
    while (this.#inFlight.has(callerKey)) await this.#inFlight.get(callerKey)?.catch(() => {});
    return this.#store.row(receiptSchema, BY_KEY, caller, key);
  }

  /** Newest first. */
  list(limit: number): Receipt[] {
    return this.#store.rows(receiptSchema, 'SELECT * FROM receipts ORDER BY rowid DESC LIMIT ?', limit);
  }

  /** The changes whose keys start with `prefix`, oldest first, each with its result or failure as JSON. */
  listByKey(caller: string, prefix: string) {
    const sql = `SELECT *, coalesce(error, result) AS outcome FROM receipts
      WHERE caller = ?1 AND key >= ?2 AND key < ?2 || char(1114111) ORDER BY rowid`;
    return this.#store.rows(receiptWithOutcome, sql, caller, prefix);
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

function replay<Result>(row: z.infer<typeof replayRow>, intent: Intent): LedgerEntry<Result> {
  const details = { receipt_id: row.id };
  if (row.fingerprint !== fingerprint(intent)) {
    throw new ClankieError('key_reused', `The key "${intent.key}" was already used for a different request.`, details);
  }
  intent.onReceipt?.({ id: row.id, replayed: true });
  if (row.error) throw ClankieError.from(row.error);
  if (row.result === null) {
    throw new ClankieError('delivery_unknown', 'The service stopped while it was doing this.', details);
  }
  // The result is not checked again: the fingerprint proves the operation, and a replay repeats what was written.
  return { receiptId: row.id, result: JSON.parse(row.result) };
}

function fingerprint({ operation, input }: Intent): string {
  const sortKeys = (_: string, value: unknown) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const json = JSON.stringify([operation, input], sortKeys);
  return createHash('sha256').update(json).digest('hex');
}
