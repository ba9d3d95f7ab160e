import * as z from 'zod';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Store } from '../../core/store.ts';

const keysSchema = z.object({ p256dh: z.string(), auth: z.string() });

export type WebPushSubscription = { endpoint: string; keys: z.infer<typeof keysSchema> };

export type Subscriptions = ReturnType<typeof createSubscriptions>;

/** The browsers that take Web Push. `client` is the id of the client that asked, or null for the owner's own token. */
export function createSubscriptions(store: Store) {
  function listEndpoints(): string[] {
    return store.column(z.string(), 'SELECT endpoint FROM push_subscriptions');
  }

  function find(endpoint: string): WebPushSubscription | undefined {
    const sql = 'SELECT p256dh, auth FROM push_subscriptions WHERE endpoint = ?';
    const keys = store.row(keysSchema, sql, endpoint);
    return keys && { endpoint, keys };
  }

  /** A browser that pairs again sends the same endpoint and keys. Another client needs the keys to take it over. */
  function add({ endpoint, keys }: WebPushSubscription, client: string | null): void {
    const sql = 'SELECT 1 FROM push_subscriptions WHERE endpoint = ? AND client_id IS NOT ? AND auth != ?';
    if (store.number(sql, endpoint, client, keys.auth)) {
      throw new ClankieError('forbidden', "That endpoint is another client's.");
    }
    store.run('REPLACE INTO push_subscriptions VALUES (?, ?, ?, ?)', endpoint, client, keys.p256dh, keys.auth);
    const surplus = 'SELECT rowid FROM push_subscriptions WHERE client_id IS ? ORDER BY rowid DESC LIMIT -1 OFFSET ?';
    store.run(`DELETE FROM push_subscriptions WHERE rowid IN (${surplus})`, client, limits.pushSubscriptions);
  }

  /** With `client`, removes only that client's subscription. */
  function remove(endpoint: string, client: string | null = null): boolean {
    const sql = 'DELETE FROM push_subscriptions WHERE endpoint = ?1 AND (?2 IS NULL OR client_id = ?2)';
    return store.run(sql, endpoint, client).changes > 0;
  }

  function removeAllOf(client: string): void {
    store.run('DELETE FROM push_subscriptions WHERE client_id = ?', client);
  }

  return { listEndpoints, find, add, remove, removeAllOf };
}
