import * as z from 'zod';
import { GRANTS, type Grant } from '../../src/core/callers.ts';
import { jsonColumn } from '../../src/core/columns.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import { type ConnectorRecord, type ConsentRequest, connectorSchema } from '../../src/integrations/edge/api.ts';
import type { Connector } from '../../src/integrations/edge/protocol.ts';
import { readRows } from '../rows.ts';
import { newId } from '../secrets.ts';
import type { Devices } from './devices.ts';

const NOTE_USE_EVERY_MS = 60_000;
const CALLS_END_WITHIN_MS = NOTE_USE_EVERY_MS + (limits.linkHoldSeconds + limits.edgeCallSeconds) * 1000;

const rowSchema = z.object({ record: jsonColumn(connectorSchema) }).transform(({ record }) => record);

/** The approved connectors. Their grants are here and not in their tokens, so each call has today's. */
export class Connectors {
  readonly #sql: SqlStorage;
  readonly #devices: Devices;

  constructor(sql: SqlStorage, devices: Devices) {
    this.#sql = sql;
    this.#devices = devices;
  }

  list(): ConnectorRecord[] {
    return this.#select('ORDER BY rowid');
  }

  add(clientId: string, who: ConsentRequest, wanted: Grant[], chosen: string | undefined): ConnectorRecord {
    const taken = this.list().map(({ name }) => name);
    if (taken.length >= limits.clients)
      throw new ClankieError('limit_exceeded', `There are ${limits.clients} connectors.`);
    if (chosen && taken.includes(chosen)) {
      throw new ClankieError('invalid_input', `There is already a connector called "${chosen}".`, {
        hint: 'Choose another name.',
      });
    }
    const stem =
      chosen ??
      who.client_name
        .toLowerCase()
        .match(/[a-z\d]+/g)
        ?.join('-')
        .slice(0, 40) ??
      'connector';
    let name = stem;
    for (let count = 2; taken.includes(name); count++) name = `${stem}-${count}`;
    const grants = GRANTS.filter((grant) => wanted.includes(grant));
    const record = {
      id: newId('conn'),
      name,
      grants,
      ...who,
      approved_at: new Date().toISOString(),
      last_used_at: null,
    };
    this.#sql.exec('INSERT INTO connectors VALUES (?, ?, ?)', record.id, clientId, JSON.stringify(record));
    return record;
  }

  admit(id: string): Connector {
    const [record] = this.#select('WHERE id = ?', id);
    if (!record) throw revoked();
    if (!record.last_used_at || Date.now() - Date.parse(record.last_used_at) >= NOTE_USE_EVERY_MS) {
      const used = JSON.stringify({ ...record, last_used_at: new Date().toISOString() });
      this.#sql.exec('UPDATE connectors SET record = ? WHERE id = ?', used, id);
    }
    return { id, name: record.name, grants: record.grants };
  }

  /** Admits a call and chooses its device. The visit is noted, so that a revocation knows where calls may be waiting. */
  route(id: string, explicit: string | undefined, referenced: string[]) {
    const connector = this.admit(id);
    const { device_id, name } = this.#devices.choose(explicit, referenced);
    // A write waits for the disk, so a recent visit is not written again.
    const noted = 'SELECT 1 FROM visits WHERE connector_id = ? AND device_id = ? AND at > ?';
    const [isNoted] = this.#sql.exec(noted, id, device_id, Date.now() - NOTE_USE_EVERY_MS);
    const note = 'INSERT INTO visits VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET at = excluded.at';
    if (!isNoted) this.#sql.exec(note, id, device_id, Date.now());
    return { connector, device_id, name };
  }

  revoke(nameOrId: string): { connector: ConnectorRecord; deviceIds: string[] } {
    const known = this.list();
    const connector = known.find(({ id }) => id === nameOrId) ?? known.find(({ name }) => name === nameOrId);
    if (!connector)
      throw new ClankieError('not_found', 'There is no such connector.', { hint: 'Run `clankie edge connectors`.' });
    const query = 'SELECT device_id FROM visits WHERE connector_id = ? AND at > ?';
    const visits = this.#sql.exec<{ device_id: string }>(query, connector.id, Date.now() - CALLS_END_WITHIN_MS);
    const deviceIds = visits.toArray().map(({ device_id }) => device_id);
    this.forget(connector.id);
    return { connector, deviceIds };
  }

  forget(id: string): void {
    this.#sql.exec('DELETE FROM connectors WHERE id = ?', id);
    this.#sql.exec('DELETE FROM visits WHERE connector_id = ?', id);
    // The connector's consent page may still be open.
    this.#sql.exec("UPDATE requests SET state = 'denied', connector_id = NULL WHERE connector_id = ?", id);
  }

  /** Anybody may register, so only the newest of the clients that were never approved are kept. */
  trimRegistrations(): void {
    const query = `DELETE FROM kv WHERE key IN (
      SELECT key FROM kv WHERE key GLOB 'client:*' AND substr(key, 8) NOT IN (SELECT client_id FROM connectors)
      ORDER BY rowid DESC LIMIT -1 OFFSET ?)`;
    this.#sql.exec(query, limits.edgeRequests);
  }

  #select(rest: string, ...values: string[]): ConnectorRecord[] {
    return readRows(rowSchema, this.#sql.exec(`SELECT record FROM connectors ${rest}`, ...values));
  }
}

export const revoked = () =>
  new ClankieError('unauthorized', 'The owner has disconnected this connector.', { hint: 'Connect again.' });
