type PutOptions = { expiration?: number; expirationTtl?: number; metadata?: unknown };
type ListOptions = { prefix?: string; cursor?: string; limit?: number };

const NEVER = Number.MAX_SAFE_INTEGER;
const seconds = () => Date.now() / 1000;

/** Values that expire, with as much of Workers KV's behaviour as the OAuth library uses. */
export class KeyValues {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  get(key: string): string | null {
    const [row] = this.#sql.exec<{ value: string }>(
      'SELECT value FROM kv WHERE key = ? AND expires > ?',
      key,
      seconds(),
    );
    return row?.value ?? null;
  }

  put(key: string, value: string, { expiration = NEVER, expirationTtl, metadata = null }: PutOptions): void {
    const expires = expirationTtl ? seconds() + expirationTtl : expiration;
    this.#sql.exec('DELETE FROM kv WHERE expires <= ?', seconds());
    this.#sql.exec('REPLACE INTO kv VALUES (?, ?, ?, ?)', key, value, JSON.stringify(metadata), expires);
  }

  delete(key: string): void {
    this.#sql.exec('DELETE FROM kv WHERE key = ?', key);
  }

  list({ prefix = '', cursor = '', limit = 1000 }: ListOptions) {
    const query = `SELECT key, metadata FROM kv
      WHERE key >= ?1 AND key < ?1 || char(1114111) AND key > ?2 AND expires > ?3 ORDER BY key LIMIT ?4`;
    const rows = this.#sql.exec<{ key: string; metadata: string }>(query, prefix, cursor, seconds(), limit).toArray();
    const keys = rows.map(({ key, metadata }) => ({ name: key, metadata: JSON.parse(metadata) ?? undefined }));
    const list_complete = keys.length < limit;
    return { keys, list_complete, cursor: list_complete ? undefined : keys.at(-1)?.name };
  }

  /** Increments a counter that expires `lifeSeconds` after its first use. A full counter is not written again. */
  countUpTo(key: string, most: number, lifeSeconds: number): boolean {
    const count = Number(this.get(key)) + 1;
    if (count === 1) this.put(key, '1', { expirationTtl: lifeSeconds });
    else if (count <= most) this.#sql.exec('UPDATE kv SET value = ? WHERE key = ?', String(count), key);
    return count <= most;
  }
}
