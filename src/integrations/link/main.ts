import { existsSync } from 'node:fs';
import { Client } from '../../client/client.ts';
import { generation } from '../../core/build.ts';
import { codeOf } from '../../core/errors.ts';
import { takeLock } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { sleep } from '../../core/waiting.ts';
import { KEEPER_VARIABLE } from '../../hosts/launch.ts';
import { findNewerLink, replaceProcess } from '../../hosts/link-upgrade.ts';
import { serveCommand } from '../../hosts/supervisor/unit.ts';
import { openLog } from '../../service/logger.ts';
import { Secrets } from '../../settings/secrets.ts';
import { stayConnected } from './connection.ts';
import { Relay } from './relay.ts';
import { type LinkState, writeLinkState } from './state.ts';

const CLOSE_MS = 100;
const SAVE_AGAIN_MS = 1000;

/** Runs the link, and returns why it ended. No such reason calls for a restart. */
export async function runLink(places: Places): Promise<string> {
  const device = new Secrets(places).read('edge-device');
  if (!device) return 'This computer is not enrolled at an Edge.';
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  const lock = takeLock(places.linkLock, 500);
  if (!lock) return 'The link is running already.';
  writeLinkState(places, 'connecting');
  // The link may have been stopped before it had a pid to signal.
  const mark = process.env[KEEPER_VARIABLE];
  if (mark && !existsSync(mark)) stop.abort();

  const { log, close } = openLog({ ...places, log: places.linkLog });
  let last: LinkState = 'connecting';
  let retry: NodeJS.Timeout | undefined;
  // The next change may be days away, so a failed write is retried.
  function save(): void {
    clearTimeout(retry);
    try {
      writeLinkState(places, last);
    } catch (error) {
      log.error({ reason: codeOf(error) }, 'cannot save how the link stands');
      retry = setTimeout(save, SAVE_AGAIN_MS).unref();
    }
  }
  const onState = (state: LinkState) => {
    if (state === last) return;
    last = state;
    log[state === 'connected' ? 'info' : 'warn']({ url: device.url, generation }, state);
    save();
  };
  const relay = new Relay(new Client(places));
  const isRenewable = () => findNewerLink(places) !== undefined;
  const ending = await stayConnected({ device, relay, onState, isRenewable, signal: stop.signal });
  clearTimeout(retry);
  await Promise.all([close(), sleep(ending ? 0 : CLOSE_MS)]);
  if (ending === 'renew' && !stop.signal.aborted) replaceProcess(findNewerLink(places) ?? serveCommand('link'));
  // Keep the lock until exit: a call held here must not reach the service after the next link's calls.
  process.once('exit', lock.release);
  return stop.signal.aborted ? 'The link has stopped.' : `The Edge has ${last} this link.`;
}
