import { ClankieError, codeOf } from './errors.ts';
import { isSwitching } from './generation.ts';
import type { Places } from './places.ts';
import { sleep } from './waiting.ts';

const LOOK_MS = 20;
// Each of these says that the request was not begun.
const UNBEGUN = ['service_switching', 'ENOENT', 'ECONNREFUSED'];

/** What watches or makes a switch cannot wait for it. */
export const isAllowedDuringSwitch = (name: string): boolean => /^(status|service\.stop|runtime\.\w+)$/.test(name);

export const switchingError = () =>
  new ClankieError('service_switching', 'Clankie is switching to another generation.', { started: false });

/** Keeps a request back while one generation hands over to another, for at most `holdMs` if that is given. */
export async function sendAfterSwitch<T>(
  places: Places,
  send: () => Promise<T>,
  signal?: AbortSignal,
  holdMs?: number,
): Promise<T> {
  let late: AbortSignal | undefined;
  for (let refusals = 0; ; ) {
    while (isSwitching(places) && !signal?.aborted) {
      if (holdMs) late ??= AbortSignal.timeout(holdMs);
      if (late?.aborted) throw switchingError();
      await sleep(LOOK_MS, signal);
    }
    try {
      return await send();
    } catch (error) {
      // A drain that is given up may be over by the time that its refusal is read.
      const isPassing = isSwitching(places) || (codeOf(error) === 'service_switching' && refusals++ === 0);
      if (!UNBEGUN.includes(codeOf(error) ?? '') || !isPassing || signal?.aborted) throw error;
    }
  }
}
