import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { createClock } from '../../testkit/clock/index.ts';
import { isPending, withTimeoutTicks } from '../../testkit/clock/ticks.ts';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { FAR, tryLimit } from '../../testkit/limits.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';
import { failureOf } from '../machines/support.ts';

let [clock, clankie, proxy] = [];
const ends = [];

beforeAll(async () => {
  const onEnd = (end) => ends.unshift(end);
  clock = await createClock({ onEnd });
  const world = await createWorld({ start: false, env: withTimeoutTicks(clock), onEnd });
  await world.herdr.addFake({ name: 'one', kind: 'amp' });
  [clankie, proxy] = [world.clankie, await interpose(world.herdr)];
  await clankie.start();
  await clock.hold();
});
afterAll(async () => {
  for (const end of ends) await end();
});

const call = (name, input) => clankie.client.call(name, input, { waitMs: 0 });

/** Makes a call for which herdr's answer to `match` is held back, and lets so much time pass. */
async function keepWaiting(ms, match, ask) {
  const answer = Promise.withResolvers();
  onTestFinished(() => answer.resolve());
  const from = proxy.requests.length;
  proxy.delay(match, answer.promise, { times: 1 });
  const outcome = ask().catch((error) => error);
  await until('the request', () => proxy.requests.slice(from).some(match));
  await clock.skip(ms);
  return { outcome, answer: answer.resolve };
}

async function tryPatience(seconds, match, ask) {
  const inTime = await keepWaiting(seconds * 1000 - 1, match, ask);
  expect(await isPending(inTime.outcome)).toBe(true);
  inTime.answer();
  expect(await inTime.outcome).not.toBeInstanceOf(Error);

  const late = await keepWaiting(seconds * 1000 * FAR, match, ask);
  expect(await late.outcome).toMatchObject({
    code: 'herdr_unreachable',
    message: `Cannot reach herdr: it did not answer within ${seconds} s.`,
  });
  await expect.poll(async () => (await clankie.fleet()).reachable).toBe(true);
}

tryLimit('herdrCallSeconds', 'a slow answer is taken, and after that herdr counts as unreachable', (seconds) => {
  const isScreen = ({ method, params }) => method === 'pane.read' && params.source === 'detection';
  return tryPatience(seconds, isScreen, () => call('peek', { target: 'one' }));
});

tryLimit('herdrHistorySeconds', "scrollback and herdr's own methods get that long", async (seconds) => {
  const isHistory = ({ params }) => params.source === 'recent_unwrapped';
  await tryPatience(seconds, isHistory, () => call('peek', { target: 'one', lines: 100 }));
  const isList = ({ method }) => method === 'tab.list';
  await tryPatience(seconds, isList, () => call('herdr.read', { method: 'tab.list' }));
});

tryLimit('herdrReplyBytes', 'a full reply is read, and a longer one fails that call alone', async (bytes) => {
  /** Pads the reply to `match` at the start of its text. */
  const answerWith = (size, match) =>
    proxy.rewrite(
      match,
      ({ id }) => {
        const [start, end] = JSON.stringify({ id, result: { read: { text: '@ the end' } } }).split('@');
        return start + 'x'.repeat(size - start.length - end.length) + end;
      },
      { times: 1 },
    );
  const isHistory = ({ params }) => params.source === 'recent_unwrapped';
  const peek = () => call('peek', { target: 'one', lines: 100 });
  answerWith(bytes, isHistory);
  expect(await peek()).toMatchObject({ text: expect.stringMatching(/x the end$/), truncated: true });

  for (const size of [bytes + 1, bytes * 8]) {
    answerWith(size, isHistory);
    expect(await failureOf(peek())).toMatchObject({
      code: 'limit_exceeded',
      message: `herdr's answer to pane.read is longer than ${bytes} bytes.`,
    });
  }
  // herdr has acted, so a change must not read as refused.
  answerWith(bytes * 2, 'workspace.create');
  expect((await failureOf(call('herdr.control', { method: 'workspace.create' }))).code).toBe('delivery_unknown');
  expect((await peek()).name).toBe('one');
});
