import * as z from 'zod';
import { limits } from '../../src/core/limits.ts';
import { type Connector, deliveryState } from '../../src/integrations/edge/protocol.ts';
import { readRows } from '../rows.ts';
import { newId } from '../secrets.ts';

export const RECEIPT_KIND = 'er';
const TRIM_EVERY = 100;

const rowSchema = z.object({
  id: z.string(),
  connector_id: z.string(),
  connector_name: z.string(),
  key: z.string(),
  /** How often this key was sent. An update about an earlier attempt is ignored. */
  attempt: z.int(),
  delivery_state: deliveryState,
  /** The id in the device's own ledger. */
  device_receipt_id: z.string().nullable(),
  /** The document of a result that came after its caller had been answered. */
  late_result: z.string().nullable(),
  sent_at: z.number(),
});

export type EdgeReceipt = z.infer<typeof rowSchema>;

export type ReceiptUpdate = Pick<EdgeReceipt, 'delivery_state'> &
  Partial<Pick<EdgeReceipt, 'device_receipt_id' | 'late_result'>>;

/**
 * What the Edge knows of each key that it has sent to one device. It answers no retry: the device's ledger does. It is
 * here so that a retry which cannot be sent is not called `not_delivered` when an earlier one may have arrived.
 */
export class EdgeReceipts {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  find(connectorId: string, field: 'id' | 'key', value: string): EdgeReceipt | undefined {
    const query = `SELECT * FROM receipts WHERE connector_id = ? AND ${field} = ? AND sent_at > ?`;
    return readRows(rowSchema, this.#sql.exec(query, connectorId, value, oldest()))[0];
  }

  /** Stored before the call is sent, so that after a crash the key reads as possibly delivered. */
  open({ id: connectorId, name }: Connector, key: string, before: EdgeReceipt | undefined): EdgeReceipt {
    const receipt: EdgeReceipt = {
      id: before?.id ?? newId(RECEIPT_KIND),
      connector_id: connectorId,
      connector_name: name,
      key,
      attempt: (before?.attempt ?? 0) + 1,
      delivery_state: before?.delivery_state === 'delivered' ? 'delivered' : 'delivery_unknown',
      device_receipt_id: before?.device_receipt_id ?? null,
      late_result: before?.late_result ?? null,
      sent_at: Date.now(),
    };
    const columns = Object.keys(receipt);
    const query = `REPLACE INTO receipts (${columns}) VALUES (${columns.map(() => '?')}) RETURNING rowid AS position`;
    const { position } = this.#sql.exec<{ position: number }>(query, ...Object.values(receipt)).one();
    if (position % TRIM_EVERY === 0) this.#dropSurplus();
    this.#dropOld();
    return receipt;
  }

  settle(
    { connector_id, key, attempt }: EdgeReceipt,
    { delivery_state, device_receipt_id = null, late_result = null }: ReceiptUpdate,
  ): void {
    const query = `UPDATE receipts SET delivery_state = ?, device_receipt_id = coalesce(?, device_receipt_id),
      late_result = coalesce(?, late_result) WHERE connector_id = ? AND key = ? AND attempt = ?`;
    this.#sql.exec(query, delivery_state, device_receipt_id, late_result, connector_id, key, attempt);
  }

  /** Receipts that the device's ledger has not confirmed, newest first. Older ones are settled on demand. */
  listOpen(): EdgeReceipt[] {
    this.#dropOld();
    const query = `SELECT * FROM receipts WHERE delivery_state = 'delivery_unknown' AND device_receipt_id IS NULL
      ORDER BY rowid DESC LIMIT ?`;
    return readRows(rowSchema, this.#sql.exec(query, limits.edgeOpenCalls));
  }

  dropResults(): void {
    this.#sql.exec('UPDATE receipts SET late_result = NULL WHERE late_result NOT NULL');
  }

  // A repeated key leaves a gap in the rowids, so rows must be counted. Cloudflare bills each row read.
  #dropSurplus(): void {
    const newestSurplus = 'SELECT rowid FROM receipts ORDER BY rowid DESC LIMIT 1 OFFSET ?';
    this.#sql.exec(`DELETE FROM receipts WHERE rowid <= (${newestSurplus})`, limits.edgeReceipts);
  }

  // Rows are in the order of their sending, so this reads no further than the first that is young enough.
  #dropOld(): void {
    const firstKept = 'SELECT rowid FROM receipts WHERE sent_at > ? ORDER BY rowid LIMIT 1';
    this.#sql.exec(`DELETE FROM receipts WHERE rowid < coalesce((${firstKept}), 1e18)`, oldest());
  }
}

// Much shorter than the ledger keeps keys, so that a key which the ledger lacks was never used.
const oldest = () => Date.now() - limits.edgeReceiptDays * 86_400_000;
