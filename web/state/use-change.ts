import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Failure, toClankieError } from '../../src/core/errors.ts';
import { sleep, withDeadline } from '../../src/core/waiting.ts';

const ATTEMPT_MS = 30_000;
const RETRY_MS = 1000;
// A tap older than this is not retried: the owner may no longer want it.
const GIVE_UP_MS = 120_000;

export type SendOptions = { key: string; signal: AbortSignal };
export type ChangePhase = 'idle' | 'sending' | 'waiting';

export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** Makes one change, and tries again under the same key while no answer comes and the owner stays on this view. */
export function useChange() {
  const [phase, setPhase] = useState<ChangePhase>('idle');
  const [failure, setFailure] = useState<Failure>();
  const controller = useRef<AbortController | undefined>(undefined);
  const giveUp = () => controller.current?.abort();
  useLayoutEffect(() => giveUp, []);

  /** `unknown` means that the key must be kept for the next try. */
  async function run(
    key: string,
    send: (options: SendOptions) => Promise<unknown>,
  ): Promise<'done' | 'refused' | 'unknown'> {
    if (controller.current) return 'unknown';
    controller.current = new AbortController();
    const abandoned = controller.current.signal;
    const startedAt = Date.now();
    setPhase('sending');
    setFailure(undefined);
    try {
      do {
        try {
          // Leaving the view ends the retries, but does not abort a request in flight.
          await withDeadline(ATTEMPT_MS, new AbortController().signal, (signal) => send({ key, signal }));
          return 'done';
        } catch (thrown) {
          const error = toClankieError(thrown);
          // The first try arrived, with a setting that has changed since.
          if (error.code === 'key_reused') return 'done';
          if (error.code !== 'service_lost') {
            setFailure(error.toJSON());
            return 'refused';
          }
        }
        setPhase('waiting');
        await sleep(RETRY_MS, abandoned);
      } while (!abandoned.aborted && Date.now() - startedAt < GIVE_UP_MS);
      const hint = 'It is safe to send again: it will run once.';
      setFailure({ code: 'service_lost', message: 'No answer came.', hint });
      return 'unknown';
    } finally {
      controller.current = undefined;
      setPhase('idle');
    }
  }
  return { phase, failure, run, giveUp };
}
