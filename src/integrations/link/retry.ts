import { ClankieError, codeOf, toClankieError } from '../../core/errors.ts';
import { sleep } from '../../core/waiting.ts';
import type { Unanswered } from '../edge/protocol.ts';

const RETRY_MS = 100;
// A tool's failure is a result, so these codes are thrown only for a request that was never run.
const REFUSAL_CODES = ['limit_exceeded', 'invalid_input'];

/** Whether the service is sure not to have begun the call. A refusal says so with `started: false`. */
const wasNotStarted = (error: unknown): boolean =>
  codeOf(error) === 'service_not_running' || (error instanceof ClankieError && error.details.started === false);

/** Retries a call until the service is back. `send` must always use the same key, so that it cannot run twice. */
export async function retryWhileServiceDown<T>(
  send: () => Promise<T>,
  seconds: number,
  signal: AbortSignal,
): Promise<T | Unanswered> {
  let deadline: number | undefined;
  let mayHaveStarted = false;
  for (;;) {
    try {
      return await send();
    } catch (thrown) {
      const isUntouched = wasNotStarted(thrown);
      mayHaveStarted ||= !isUntouched && !REFUSAL_CODES.some((code) => code === codeOf(thrown));
      deadline ??= performance.now() + seconds * 1000;
      const isDown = isUntouched || codeOf(thrown) === 'service_lost';
      if (isDown) await sleep(RETRY_MS, signal);
      if (isDown && !signal.aborted && performance.now() < deadline) continue;
      const delivery_state = mayHaveStarted ? 'delivery_unknown' : 'not_delivered';
      return { error: toClankieError(thrown).toJSON(), delivery_state };
    }
  }
}
