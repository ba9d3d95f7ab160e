import { codeOf } from '../core/errors.ts';
import { sleep } from '../core/waiting.ts';
import { type Client, isServiceUnavailable } from './client.ts';
import type { CallName, Input } from './types.ts';

const RESTART_MS = 10_000;

/** Reopens a stream that a restart cut. Gives up if the service stays down, or at once if it was never up. */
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

export async function callAcrossRestarts<Reply>(request: () => Promise<Reply>): Promise<Reply> {
  const replies = watchAcrossRestarts(async function* () {
    yield await request();
  });
  return (await replies.next()).value;
}

/** Sends a change across restarts. One key covers every attempt, and there is no timeout. */
export function sendChange<N extends CallName>(client: Client, name: N, input: Input<N>, key?: string) {
  key ??= crypto.randomUUID();
  return callAcrossRestarts(() => client.call(name, input, { key, waitMs: 0 }));
}
