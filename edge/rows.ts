import type { ZodType } from 'zod';

/** Checks each row of a query against a schema. */
export const readRows = <Row>(schema: ZodType<Row>, cursor: SqlStorageCursor<Record<string, SqlStorageValue>>): Row[] =>
  cursor.toArray().map((row) => schema.parse(row));
