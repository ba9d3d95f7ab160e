import { ClankieError } from '../../src/core/errors.ts';
import type { Env } from '../env.ts';
import type { HubTables } from './hub.ts';

type Method<P extends keyof HubTables, M extends keyof HubTables[P]> = Extract<
  HubTables[P][M],
  (...args: never[]) => unknown
>;

/** Calls a method of one of the hub's tables, with that method's types and errors. */
export async function askHub<P extends keyof HubTables, M extends keyof HubTables[P] & string>(
  env: Env,
  table: P,
  method: M,
  ...args: Parameters<Method<P, M>>
): Promise<ReturnType<Method<P, M>>> {
  const { value, error } = JSON.parse(await env.HUB.getByName('hub').run(table, method, args));
  if (error) throw ClankieError.from(error);
  return value;
}
