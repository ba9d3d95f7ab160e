import { setTimeout as sleep } from 'node:timers/promises';

const PRELOAD = new URL('ticks-preload.mjs', import.meta.url);

/** The clock's `env`, under which the clock also controls how long Clankie waits for herdr and for a login. */
export const withTimeoutTicks = ({ env }: { env: { NODE_OPTIONS: string } }) => ({
  ...env,
  NODE_OPTIONS: `${env.NODE_OPTIONS} --import=${PRELOAD}`,
});

/** Gives what must not happen a moment in which to happen. A slow computer can only make that check weaker. */
export const waitBriefly = () => sleep(200);

/** Whether the promise is still unsettled after such a moment. */
export function isPending(promise: Promise<unknown>) {
  const settled = () => false;
  return Promise.race([promise.then(settled, settled), waitBriefly().then(() => true)]);
}
