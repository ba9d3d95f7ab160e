import { globSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect } from 'vitest';

/** Runs SQL on the stored state of the hub, or of the one device that has any, while the Edge is down. */
export function alter(edge, kind, sql) {
  const files = globSync(join(edge.owner.places.edge, 'workerd/objects', kind, '[0-9a-f]*.sqlite'));
  expect(files).toHaveLength(1);
  const database = new DatabaseSync(files[0]);
  const rows = database.prepare(sql).all();
  database.close();
  return rows;
}

/** Adds `count` rows. `values` is SQL, in which `i` counts from 1. */
export const fill = (edge, kind, table, count, values) =>
  alter(
    edge,
    kind,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
     INSERT INTO ${table} SELECT ${values} FROM n`,
  );
