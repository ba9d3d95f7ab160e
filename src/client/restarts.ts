import { codeOf } from '../core/errors.ts';
import { sleep } from '../core/waiting.ts';
import { type CallOptions, isServiceUnavailable } from './client.ts';

const RESTART_MS = 10_000;

/**
 * Opens a stream again when a restart cuts it. It gives up if the service stays away, and at once
 * if the service was never there.
 */
export async function* watchAcrossRestarts<Item>(open: () => AsyncIterable<Item>): AsyncGenerator<Item> {
  let lost: { error: unknown; at: number } | undefined;
  for (;;) {
    try {
      for await (const item of open()) {
        lost = undefined;
        yield item;
      }
      return;
    } catch (error) {
      if (!isServiceUnavailable(error)) throw error;
      if (codeOf(error) === 'service_lost') lost = { error, at: performance.now() };
      if (!lost || performance.now() - lost.at > RESTART_MS) throw lost?.error ?? error;
      await sleep(200);
    }
  }
}

/** Makes a request, and again if a restart cuts it. */
export async function callAcrossRestarts<Reply>(request: () => Promise<Reply>): Promise<Reply> {
  const replies = watchAcrossRestarts(async function* () {
    yield await request();
  });
  return (await replies.next()).value;
}

/** The same for a change, which a key makes safe to send again. It waits for as long as the service lives. */
export function changeAcrossRestarts<Reply>(
  request: (options: CallOptions) => Promise<Reply>,
  key: string = crypto.randomUUID(),
): Promise<Reply> {
  return callAcrossRestarts(() => request({ key, waitMs: 0 }));
}
