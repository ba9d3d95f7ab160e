import { backoffDelay } from '../../src/core/backoff.ts';
import { toClankieError } from '../../src/core/errors.ts';
import { Topic } from '../../src/core/topic.ts';
import { sleep } from '../../src/core/waiting.ts';
import { applyFeed } from './chat.ts';
import { client, journalEvents, type StreamItem, saveSnapshot, state, update } from './store.ts';

const FIRST_BYTES_MS = 6000;
// Two heartbeats and a half.
const SILENCE_MS = 25_000;
const BACKOFF_MS = { first: 250, longest: 5000 };
const SHORT_SECONDS = 2;

type Subscription = { conversation: string; terminal_id?: string };

export const terminalItems = new Topic<Extract<StreamItem, { part: 'terminal' | 'terminal_ended' }>>();

let subscription: Subscription = { conversation: 'main' };
let attempt = new AbortController();
/** Some proxies pass a response on only when it is whole. Short streams get through those. */
let isProxyBuffering = false;

export const reconnect = (): void => attempt.abort();

/** Changes what the stream carries. */
export function subscribe(more: Partial<Subscription>): void {
  const next = { ...subscription, ...more };
  if (next.conversation === subscription.conversation && next.terminal_id === subscription.terminal_id) return;
  subscription = next;
  reconnect();
}

/** Holds the page's one stream open while the page can be seen. A hidden tab leaves its connection to the others. */
export async function keepConnected(): Promise<never> {
  addEventListener('online', reconnect);
  addEventListener('offline', reconnect);
  addEventListener('pagehide', saveSnapshot);
  document.addEventListener('visibilitychange', () => {
    saveSnapshot();
    if (state.link === 'live') update({ link: 'connecting' });
    reconnect();
  });
  for (let retries = 0; ; ) {
    attempt = new AbortController();
    const { signal } = attempt;
    if (document.hidden || !state.token) {
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
      continue;
    }
    try {
      await readStream(subscription, signal);
    } catch (thrown) {
      if (signal.aborted) continue;
      retries = state.link === 'live' ? 0 : retries + 1;
      const error = toClankieError(thrown);
      if (error.code === 'unauthorized') update({ link: 'revoked', token: undefined, snapshot: {} });
      else update({ link: 'lost', problem: error.code === 'service_lost' ? undefined : error.toJSON() });
      saveSnapshot();
      await sleep(backoffDelay(retries, BACKOFF_MS), signal);
    }
  }
}

async function readStream(wanted: Subscription, signal: AbortSignal): Promise<void> {
  const silence = new AbortController();
  let firstBytesAt: number | undefined;
  let timer = setTimeout(() => {
    isProxyBuffering = true;
    silence.abort();
  }, FIRST_BYTES_MS);
  const onBytes = () => {
    firstBytesAt ??= performance.now();
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_MS);
  };
  signal.addEventListener('abort', () => silence.abort(), { signal: silence.signal });
  const input = { ...wanted, since: state.snapshot.cursor, seconds: isProxyBuffering ? SHORT_SECONDS : undefined };
  try {
    for await (const item of client.watch('page.watch', input, { signal: silence.signal, onBytes })) {
      if (!signal.aborted) applyItem(item, wanted);
    }
    if (firstBytesAt === undefined) throw new Error('The stream was empty.');
    if (performance.now() - firstBytesAt > SHORT_SECONDS * 500) isProxyBuffering = false;
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}

function applyItem(item: StreamItem, { conversation }: Subscription): void {
  switch (item.part) {
    case 'hello': {
      const { cursor, cursor_reset, ...me } = item.data;
      update({}, { me, cursor });
      if (cursor_reset) journalEvents.publish('*');
      break;
    }
    case 'beat':
      update({ link: 'live', problem: undefined }, { heardAt: Date.now() });
      break;
    case 'event':
      state.snapshot.cursor = item.data.cursor;
      journalEvents.publish(item.data.type);
      break;
    case 'fleet':
      update({}, { fleet: item.data });
      break;
    case 'decisions':
    case 'tasks':
      update({}, item.data);
      break;
    case 'conversation':
      update({}, { chat: applyFeed(state.snapshot.chat, conversation, item.data) });
      break;
    default:
      terminalItems.publish(item);
  }
  if (state.link === 'live') state.snapshot.heardAt = Date.now();
}
