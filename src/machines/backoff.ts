import { backoffDelay } from '../core/backoff.ts';
import { limits } from '../core/limits.ts';
import type { Fault } from './machine.ts';

const FIRST_MS = 500;
// These wait for a person, and a host may ban whoever keeps failing to log in.
const FIRST_FOR_KEYS_MS = 30_000;
const KEY_FAULTS: Fault['kind'][] = ['key_refused', 'host_key_changed', 'host_key_unknown'];

/** The pause after so many failures in a row. It is spread, so that machines lost together are not tried together. */
export function reconnectDelay(failures: number, kind: Fault['kind'] | undefined, random = Math.random()): number {
  const isForKeys = kind !== undefined && KEY_FAULTS.includes(kind);
  const longest = (isForKeys ? limits.machineKeyRetrySeconds : limits.machineRetrySeconds) * 1000;
  return (backoffDelay(failures, { first: isForKeys ? FIRST_FOR_KEYS_MS : FIRST_MS, longest }) * (1 + random)) / 2;
}
