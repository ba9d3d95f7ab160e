import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import type { Log } from '../core/log.ts';
import { sleep } from '../core/waiting.ts';

const HOUR_MS = 60 * 60 * 1000;
const MOST_SLICES = 200;

type Prune = (before: string) => void;

/** Applies retention soon after start-up and then hourly. `prune` gets the time before which things may go. */
export async function runRetention(prune: Prune, journal: Journal, log: Log, signal: AbortSignal): Promise<void> {
  for (await sleep(10_000, signal); !signal.aborted; await sleep(HOUR_MS, signal)) {
    try {
      const [oldest] = journal.read(journal.floor(), 1);
      const cutoff = Date.now() - limits.retentionDays * 24 * HOUR_MS;
      for (const before of splitCutoff(oldest ? Date.parse(oldest.at) : cutoff, cutoff)) {
        if (signal.aborted) return;
        prune(new Date(before).toISOString());
        await sleep(20, signal);
      }
    } catch (error) {
      log.error({ err: error }, 'cannot apply retention');
    }
  }
}

/** After a long stop, weeks expire at once, and one large delete would block every call. */
function splitCutoff(oldest: number, cutoff: number): number[] {
  const count = Math.min(MOST_SLICES, Math.max(1, Math.floor((cutoff - oldest) / HOUR_MS)));
  return Array.from({ length: count }, (_, at) => cutoff - ((cutoff - oldest) * (count - 1 - at)) / count);
}
