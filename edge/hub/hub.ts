import { DurableObject } from 'cloudflare:workers';
import { ClankieError } from '../../src/core/errors.ts';
import { migrate } from '../format.ts';
import { Connectors } from './connectors.ts';
import { Devices } from './devices.ts';
import { KeyValues } from './key-values.ts';
import { Requests } from './requests.ts';

export type HubTables = { kv: KeyValues; devices: Devices; connectors: Connectors; requests: Requests };

/**
 * The one object that knows who is who. No call's input or result passes through it. For some minutes after a
 * deployment a new Worker may be calling an old object, so a method that is in use keeps its name and its arguments.
 */
export class Hub extends DurableObject<unknown> {
  #tables: HubTables | undefined;

  /** Runs a table's method in a transaction. A refusal is returned, since RPC would log a throw as a crash. */
  run(table: keyof HubTables, method: string, args: unknown[]): string {
    try {
      this.#tables ??= openTables(this.ctx.storage);
      const target = Object(this.#tables[table]);
      return JSON.stringify({ value: this.ctx.storage.transactionSync(() => target[method](...args)) });
    } catch (error) {
      if (error instanceof ClankieError) return JSON.stringify({ error });
      throw error;
    }
  }
}

function openTables(storage: DurableObjectStorage): HubTables {
  migrate(storage, 'hub');
  const { sql } = storage;
  const kv = new KeyValues(sql);
  const devices = new Devices(sql, kv);
  const connectors = new Connectors(sql, devices);
  return { kv, devices, connectors, requests: new Requests(sql, connectors) };
}
