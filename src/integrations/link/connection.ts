import { backoffDelay } from '../../core/backoff.ts';
import { build } from '../../core/build.ts';
import { toClankieError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import { parseInput } from '../../core/input.ts';
import { limits } from '../../core/limits.ts';
import { onAbortUntil, sleep, startActiveTimeout } from '../../core/waiting.ts';
import type { StoredSecret } from '../../settings/secrets.ts';
import {
  CLOSE,
  HEARTBEAT,
  LINK_HEADERS,
  LINK_PATH,
  type LinkRequest,
  type LinkRequestKind,
  linkNotice,
  linkRequests,
  parseObject,
  RENEW,
  type ToEdge,
} from '../edge/protocol.ts';
import type { Relay } from './relay.ts';
import type { LinkState } from './state.ts';

const BACKOFF = { first: 250, longest: limits.linkBackoffSeconds * 1000 };

/** `revoked` and `replaced` are final. In the other states the link keeps trying. */
type LinkOptions = {
  device: StoredSecret<'edge-device'>;
  relay: Pick<Relay, 'answer' | 'cancel' | 'dropReads' | 'isIdle'>;
  onState(state: LinkState): void;
  /** Whether a newer link should take over. */
  isRenewable?(): boolean;
  signal: AbortSignal;
  heartbeatMs?: number;
};

const REFUSALS: Record<number, LinkState> = {
  [CLOSE.unknown]: 'unknown',
  [CLOSE.revoked]: 'revoked',
  [CLOSE.replaced]: 'replaced',
};

/** Jittered, so that links which one restart of the Edge cut do not all reconnect at once. */
export const backoffMs = (failures: number, random = Math.random()): number => random * backoffDelay(failures, BACKOFF);

/** Keeps a socket open to the Edge until the signal aborts, the link is revoked or replaced, or it must be renewed. */
export async function stayConnected(options: LinkOptions): Promise<'renew' | undefined> {
  const linkId = newId('link');
  for (let failures = 0; !options.signal.aborted; failures++) {
    const { code, hasWorked } = await connect(options, linkId);
    options.relay.dropReads();
    if (options.signal.aborted) return;
    if (code === CLOSE.renewing) return 'renew';
    const state = REFUSALS[code] ?? 'unreachable';
    options.onState(state);
    if (state === 'revoked' || state === 'replaced') return;
    if (options.relay.isIdle && options.isRenewable?.()) return 'renew';
    if (hasWorked) failures = 0;
    await sleep(backoffMs(failures), options.signal);
  }
}

/** Runs one socket until it closes. A welcome alone does not count as `hasWorked`. */
function connect(options: LinkOptions, linkId: string) {
  const { device, relay, onState, isRenewable, signal, heartbeatMs = limits.linkHeartbeatSeconds * 1000 } = options;
  const { promise, resolve } = Promise.withResolvers<{ code: number; hasWorked: boolean }>();
  const headers = {
    authorization: `Bearer ${device.secret}`,
    [LINK_HEADERS.device]: device.device_id,
    [LINK_HEADERS.link]: linkId,
    [LINK_HEADERS.version]: build.version,
  };
  // Node's WebSocket takes headers, though the browser's types do not know it.
  const socket = new WebSocket(`${device.url.replace(/^http/, 'ws')}${LINK_PATH}`, { headers } as never);
  const ended = new AbortController();
  let hasWorked = false;
  let missed = 0;

  const send = (text: string) => !ended.signal.aborted && socket.readyState === WebSocket.OPEN && socket.send(text);
  const askToRenew = () => void (isRenewable?.() && send(RENEW));
  const cancelWelcomeTimeout = startActiveTimeout(limits.edgeAnswerSeconds * 1000, () => end(CLOSE.stale));
  // Heartbeats are counted, not timed, so that after a laptop's sleep the socket gets a chance to answer.
  const heartbeat = setInterval(() => {
    if (++missed * limits.linkHeartbeatSeconds >= limits.linkSilenceSeconds) end(CLOSE.stale);
    else send(HEARTBEAT.ping);
  }, heartbeatMs);

  // Does not wait for the close frame, which a dead peer never sends.
  function end(code: number): void {
    if (ended.signal.aborted) return;
    ended.abort();
    cancelWelcomeTimeout();
    clearInterval(heartbeat);
    socket.close(code === CLOSE.leaving ? code : CLOSE.stale);
    resolve({ code, hasWorked });
  }

  function onMessage(data: unknown): void {
    if (ended.signal.aborted) return;
    missed = 0;
    const frame = parseObject(data);
    const notice = linkNotice.safeParse(frame).data;
    if (notice?.kind === 'welcome') {
      cancelWelcomeTimeout();
      onState('connected');
    } else if (notice?.kind === 'close') end(notice.code);
    else if (notice) relay.cancel(notice.id);
    else if (typeof frame?.id === 'string') void answer(frame.id, frame);
    else if (data === HEARTBEAT.pong) {
      hasWorked = true;
      askToRenew();
    }
    // An unreadable frame may have been a request. Reconnecting makes the Edge settle all open ones.
    else if (!frame) end(CLOSE.garbled);
  }

  async function answer(id: string, frame: Record<string, unknown>): Promise<void> {
    hasWorked = true;
    send(JSON.stringify({ id, answer: await ask(relay, frame) } satisfies ToEdge));
    askToRenew();
  }

  socket.addEventListener('message', ({ data }) => onMessage(data));
  socket.addEventListener('close', ({ code }) => end(code));
  // Node 22 sends no close event after a failure to connect.
  socket.addEventListener('error', () => end(CLOSE.stale));
  onAbortUntil(signal, ended.signal, () => end(CLOSE.leaving));
  return promise;
}

/** A request of an unknown kind is passed on, for the relay to refuse. */
async function ask(relay: LinkOptions['relay'], frame: Record<string, unknown>): Promise<ToEdge['answer']> {
  const { kind } = frame;
  try {
    if (typeof kind === 'string' && Object.hasOwn(linkRequests, kind))
      parseInput<unknown>(linkRequests[kind as LinkRequestKind], frame);
  } catch (error) {
    return { error: toClankieError(error).toJSON(), delivery_state: 'not_delivered' };
  }
  return relay.answer(frame as LinkRequest);
}
