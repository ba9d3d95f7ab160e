import * as z from 'zod';
import type { Grant } from '../../src/core/callers.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import { type ConnectorRecord, type ConsentRequest, requestSchema } from '../../src/integrations/edge/api.ts';
import { readRows } from '../rows.ts';
import { newCode, normaliseCode } from '../secrets.ts';
import type { Connectors } from './connectors.ts';

const rowSchema = requestSchema.extend({
  code: z.string(),
  client_id: z.string(),
  state: z.enum(['waiting', 'approved', 'denied']),
  connector_id: z.string().nullable(),
});

type Row = z.infer<typeof rowSchema>;

/**
 * Consent pages that are open. No call lists their codes: the owner can approve only a page that they have in front of
 * them, and not a stranger's that came at the same moment under the same name.
 */
export class Requests {
  readonly #sql: SqlStorage;
  readonly #connectors: Connectors;

  constructor(sql: SqlStorage, connectors: Connectors) {
    this.#sql = sql;
    this.#connectors = connectors;
  }

  /** Returns the code. */
  open(handleHash: string, clientId: string, { client_name, redirect_host }: ConsentRequest): string {
    const [code, expires] = [newCode(2), Date.now() + limits.edgeCodeMinutes * 60_000];
    const insert = "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, 'waiting', NULL)";
    this.#sql.exec(insert, handleHash, code, clientId, client_name, redirect_host, expires);
    // Only waiting requests count towards the limit, so strangers' requests cannot push out an answered one.
    const oldest = "SELECT rowid FROM requests WHERE state = 'waiting' ORDER BY rowid DESC LIMIT -1 OFFSET ?";
    this.#sql.exec(`DELETE FROM requests WHERE expires <= ? OR rowid IN (${oldest})`, Date.now(), limits.edgeRequests);
    return code;
  }

  find(handleHash: string): Row | undefined {
    return this.#select('handle_hash = ?', handleHash)[0];
  }

  close(handleHash: string): void {
    this.#sql.exec('DELETE FROM requests WHERE handle_hash = ?', handleHash);
  }

  countWaiting(): number {
    return this.#select('state = ?', 'waiting').length;
  }

  /** `isConnecting`: approved, but its consent page has not collected the grant yet. */
  listConnectors(): (ConnectorRecord & { isConnecting: boolean })[] {
    const connecting = this.#select('state = ?', 'approved').map(({ connector_id }) => connector_id);
    return this.#connectors.list().map((each) => ({ ...each, isConnecting: connecting.includes(each.id) }));
  }

  show(typed: string): ConsentRequest {
    return describe(this.#requireWaiting(typed));
  }

  approve(typed: string, grants: Grant[], name: string | undefined): ConnectorRecord {
    const row = this.#requireWaiting(typed);
    const connector = this.#connectors.add(row.client_id, describe(row), grants, name);
    this.#sql.exec("UPDATE requests SET state = 'approved', connector_id = ? WHERE code = ?", connector.id, row.code);
    return connector;
  }

  deny(typed: string): ConsentRequest {
    const row = this.#requireWaiting(typed);
    this.#sql.exec("UPDATE requests SET state = 'denied' WHERE code = ?", row.code);
    return describe(row);
  }

  #requireWaiting(typed: string): Row {
    const [row] = this.#select("state = 'waiting' AND replace(code, '-', '') = ?", normaliseCode(typed));
    if (row) return row;
    const hint = 'Check it against the consent page, or connect again from the app.';
    throw new ClankieError('not_found', 'No request is waiting with this code.', { hint });
  }

  #select(where: string, value: string): Row[] {
    const query = `SELECT * FROM requests WHERE ${where} AND expires > ?`;
    return readRows(rowSchema, this.#sql.exec(query, value, Date.now()));
  }
}

const describe = ({ client_name, redirect_host }: Row): ConsentRequest => ({ client_name, redirect_host });
