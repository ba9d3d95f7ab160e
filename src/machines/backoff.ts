import { backoffDelay } from '../core/backoff.ts';
import { limits } from '../core/limits.ts';
import type { MachineFault } from '../hosts/ssh/faults.ts';

const FIRST_MS = 500;
// Key faults need a person to fix them, and a host may ban a client that keeps failing to log in.
const FIRST_FOR_KEYS_MS = 30_000;
const KEY_FAULTS: MachineFault['kind'][] = ['key_refused', 'host_key_changed', 'host_key_unknown'];

/** The delay after `failures` in a row, with jitter, so that machines lost together are not retried together. */
export function reconnectDelay(
  failures: number,
  kind: MachineFault['kind'] | undefined,
  random = Math.random(),
): number {
  const isForKeys = kind !== undefined && KEY_FAULTS.includes(kind);
  const longest = (isForKeys ? limits.machineKeyRetrySeconds : limits.machineRetrySeconds) * 1000;
  return (backoffDelay(failures, { first: isForKeys ? FIRST_FOR_KEYS_MS : FIRST_MS, longest }) * (1 + random)) / 2;
}
