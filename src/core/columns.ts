import * as z from 'zod';

/** A column that holds JSON text. */
export const jsonColumn = <Value>(schema: z.ZodType<Value>) =>
  z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(schema);

/** A column that holds 0 or 1, since SQLite has no booleans. */
export const booleanColumn = z.int().transform(Boolean);
