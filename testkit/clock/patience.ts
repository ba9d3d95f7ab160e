import { setTimeout as sleep } from 'node:timers/promises';

const PRELOAD = new URL('patience-preload.mjs', import.meta.url);

/** The clock's `env`, under which it also rules how long Clankie waits for herdr and for a login. */
export const withPatience = ({ env }) => ({ ...env, NODE_OPTIONS: `${env.NODE_OPTIONS} --import=${PRELOAD}` });

/** Gives what must not happen a moment in which to happen. A slow computer can only make that check weaker. */
export const linger = () => sleep(200);

/** Whether it is still unsettled after such a moment. */
export function isPending(promise) {
  const settled = () => false;
  return Promise.race([promise.then(settled, settled), linger().then(() => true)]);
}
