import type { ZodType } from 'zod';

/** Parses JSON and checks it against a schema. Gives undefined if either step fails. */
export function tryParseJson<T>(schema: ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
