import { ClankieError, hasCode } from './errors.ts';
import { isSwitching } from './generation.ts';
import type { Places } from './places.ts';
import { sleep } from './waiting.ts';

const POLL_MS = 20;
const NOT_STARTED_CODES = ['service_switching', 'ENOENT', 'ECONNREFUSED'];

/** Operations that watch or make a switch, and so cannot wait for it to end. */
export const isAllowedDuringSwitch = (name: string): boolean => /^(status|service\.stop|runtime\.\w+)$/.test(name);

export const switchingError = () =>
  new ClankieError('service_switching', 'Clankie is switching to another generation.', { started: false });

/** Holds a request while one generation hands over to another, for at most `holdMs` if given. */
export async function sendAfterSwitch<T>(
  places: Places,
  send: () => Promise<T>,
  signal?: AbortSignal,
  holdMs?: number,
): Promise<T> {
  let deadline: AbortSignal | undefined;
  for (let refusals = 0; ; ) {
    while (isSwitching(places) && !signal?.aborted) {
      if (holdMs) deadline ??= AbortSignal.timeout(holdMs);
      if (deadline?.aborted) throw switchingError();
      await sleep(POLL_MS, signal);
    }
    try {
      return await send();
    } catch (error) {
      // An abandoned switch may be over by the time that its refusal arrives, so retry once.
      const isTemporary = isSwitching(places) || (hasCode(error, 'service_switching') && refusals++ === 0);
      if (!hasCode(error, ...NOT_STARTED_CODES) || !isTemporary || signal?.aborted) throw error;
    }
  }
}
