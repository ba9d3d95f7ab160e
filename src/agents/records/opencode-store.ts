import { messageOf } from '../../core/errors.ts';
import type { Host } from '../../hosts/host.ts';
import type { RecordStep } from '../kind.ts';
import { countOf, type Fields, fieldsOf, usageSteps } from './json.ts';

/** Undefined if the file is not a store of the shape that the query expects. */
export async function queryIfKnown(
  host: Host,
  path: string,
  sql: string,
  parameters: (string | number)[],
): Promise<Fields[] | undefined> {
  try {
    return await host.query(path, sql, parameters);
  } catch (error) {
    if (/no such (table|column)|not a database|malformed/.test(messageOf(error))) return undefined;
    throw error;
  }
}

export function usageOf({ tokens, cost }: Fields): RecordStep[] {
  const { input, output, reasoning, cache } = fieldsOf(tokens);
  const { read: cache_read, write: cache_write } = fieldsOf(cache);
  return usageSteps({ input, output: countOf(output) + countOf(reasoning), cache_read, cache_write }, cost);
}
