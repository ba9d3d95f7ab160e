import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Only ends a hang: far more than any fault lasts, or any of Clankie's waits after one. */
export const HANG_MS = 150_000;

export class GaveUp extends Error {}

/** Polls until `probe` gives something. A probe that throws is tried again, as faults make every call fail at times. */
export async function retryUntil<T>(what: string, probe: () => T | Promise<T>, everyMs = 200): Promise<NonNullable<T>> {
  let last: unknown;
  for (const end = Date.now() + HANG_MS; Date.now() < end; await sleep(everyMs)) {
    try {
      const found = await probe();
      if (found) return found;
    } catch (error) {
      last = error;
    }
  }
  throw new GaveUp(`Gave up waiting for ${what}${last ? `. The last error: ${last}` : ''}`);
}
