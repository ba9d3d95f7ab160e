import * as z from 'zod';
import { ClankieError } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import { oneLine } from '../../src/core/text.ts';
import type { DeviceRecord } from '../../src/integrations/edge/api.ts';
import { readRows } from '../rows.ts';
import { newId } from '../secrets.ts';
import type { KeyValues } from './key-values.ts';

const rowSchema = z.object({
  id: z.string(),
  name: z.string(),
  enrolled_at: z.string(),
  revoked_at: z.string().nullable(),
});

type Row = z.infer<typeof rowSchema>;

const DEFAULT = 'default-device';
const CANDIDATES = 10;

/** The enrolled computers. A revoked one keeps its row, so that its id never comes to mean another. */
export class Devices {
  readonly #sql: SqlStorage;
  readonly #kv: KeyValues;

  constructor(sql: SqlStorage, kv: KeyValues) {
    this.#sql = sql;
    this.#kv = kv;
  }

  /** Returns when the code expires. */
  invite(codeHash: string): string {
    const lifeSeconds = limits.edgeCodeMinutes * 60;
    this.#kv.put(`invitation:${codeHash}`, '', { expirationTtl: lifeSeconds });
    return new Date(Date.now() + lifeSeconds * 1000).toISOString();
  }

  /** A refusal leaves the code unused. */
  enrol(codeHash: string, name: string, secretHash: string): DeviceRecord {
    if (this.#kv.get(`invitation:${codeHash}`) === null) {
      const hint = 'Run `clankie edge invite` for a new one.';
      throw new ClankieError('unauthorized', 'This code is wrong, used or expired.', { hint });
    }
    this.#requireFree(name);
    if (this.count() >= limits.edgeDevices)
      throw new ClankieError('limit_exceeded', `There are ${limits.edgeDevices} devices.`);
    const id = newId('dev');
    this.#kv.delete(`invitation:${codeHash}`);
    this.#sql.exec('INSERT INTO devices VALUES (?, ?, ?, ?, NULL)', id, name, secretHash, new Date().toISOString());
    return this.#require(id);
  }

  checkSecret(id: string, secretHash: string): 'enrolled' | 'revoked' | 'unknown' {
    const [row] = this.#select('id = ? AND secret_hash = ?', id, secretHash);
    if (!row) return 'unknown';
    return row.revoked_at ? 'revoked' : 'enrolled';
  }

  count(): number {
    return this.#sql.exec<{ count: number }>('SELECT count(*) AS count FROM devices WHERE revoked_at IS NULL').one()
      .count;
  }

  list(offset: number) {
    const most = limits.edgeListedDevices;
    const rows = this.#select('revoked_at IS NULL ORDER BY name LIMIT ? OFFSET ?', most + 1, offset);
    return {
      devices: rows.slice(0, most).map((row) => this.#describe(row)),
      next_offset: rows.length > most ? offset + most : null,
    };
  }

  rename(device: string, name: string): DeviceRecord {
    const { device_id } = this.#require(device);
    this.#requireFree(name, device_id);
    this.#sql.exec('UPDATE devices SET name = ? WHERE id = ?', name, device_id);
    return this.#require(device_id);
  }

  setDefault(device: string | null): DeviceRecord | null {
    if (device === null) this.#kv.delete(DEFAULT);
    else this.#kv.put(DEFAULT, this.#require(device).device_id, {});
    return device === null ? null : this.#require(device);
  }

  /** A revoked default stays the default, or calls that were meant for it would go to whichever is left. */
  revoke(device: string): DeviceRecord {
    const [again] = this.#select('id = ? AND revoked_at NOT NULL', device);
    if (again) return this.#describe(again);
    const record = this.#require(device);
    this.#sql.exec('UPDATE devices SET revoked_at = ? WHERE id = ?', new Date().toISOString(), record.device_id);
    return record;
  }

  /** The explicit device, else that of the references, else the default or only one. Being online plays no part. */
  choose(explicit: string | undefined, referenced: string[]): DeviceRecord {
    const named = explicit === undefined ? [] : [this.#require(explicit).device_id];
    const candidates = [...new Set([...named, ...referenced])];
    if (candidates.length > 1) {
      throw new ClankieError('device_ref_conflict', `This call names ${candidates.join(' and ')}.`, { candidates });
    }
    const id = candidates[0] ?? this.#kv.get(DEFAULT);
    if (id) return this.#require(id);
    const rows = this.#select('revoked_at IS NULL ORDER BY name LIMIT ?', CANDIDATES + 1);
    if (!rows[0])
      throw new ClankieError('device_not_found', 'No device is enrolled.', { hint: 'Run `clankie edge enrol`.' });
    if (!rows[1]) return this.#describe(rows[0]);
    throw new ClankieError('device_ambiguous', 'There are several devices, and none is the default.', {
      candidates: rows.slice(0, CANDIDATES).map(({ name }) => name),
      ...(rows.length > CANDIDATES && { truncated: true }),
    });
  }

  #require(device: string): DeviceRecord {
    const [row] = this.#select(device.startsWith('dev_') ? 'id = ?' : 'name = ? AND revoked_at IS NULL', device);
    if (!row) throw new ClankieError('device_not_found', `There is no device "${oneLine(device, 80)}".`);
    if (row.revoked_at) throw new ClankieError('device_revoked', `The device "${row.name}" was revoked.`);
    return this.#describe(row);
  }

  #requireFree(name: string, except = ''): void {
    if (this.#select('name = ? AND revoked_at IS NULL AND id != ?', name, except).length === 0) return;
    throw new ClankieError('invalid_input', `There is already a device called "${name}".`, {
      hint: 'Choose another name.',
    });
  }

  #select(where: string, ...values: SqlStorageValue[]): Row[] {
    return readRows(rowSchema, this.#sql.exec(`SELECT * FROM devices WHERE ${where}`, ...values));
  }

  #describe({ id, name, enrolled_at }: Row): DeviceRecord {
    return { device_id: id, name, is_default: this.#kv.get(DEFAULT) === id, enrolled_at };
  }
}
