import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { createClock } from '../../../testkit/clock/index.ts';
import { isPending, withTimeoutTicks } from '../../../testkit/clock/ticks.ts';
import { interpose } from '../../../testkit/herdr/proxy.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { connect } from '../../../testkit/mcp.ts';
import { until } from '../../../testkit/until.ts';
import { createWorld } from '../../../testkit/world.ts';

let [clock, world, proxy, mcp, queued] = [];
const ends = [];

beforeAll(async () => {
  const onEnd = (end) => ends.unshift(end);
  clock = await createClock({ onEnd });
  world = await createWorld({ start: false, env: withTimeoutTicks(clock), onEnd });
  await world.herdr.addFake({ name: 'busy', kind: 'amp', status: 'working' });
  proxy = await interpose(world.herdr);
  await world.clankie.start();
  mcp = await connect(world);
  queued = await world.clankie.client.call('tell', { target: 'busy', text: 'Later', wait: true, timeout: 0.001 });
  await clock.hold();
});
afterAll(async () => {
  for (const end of ends) await end();
});

/** The answer to a call that still waits just before so many seconds have passed. */
async function outlast(seconds, calling, meanwhile = () => {}) {
  await clock.untilWaiting(seconds * 1000);
  await clock.skip(seconds * 1000 - 1);
  await meanwhile();
  expect(await isPending(calling)).toBe(true);
  await clock.skip(1);
  return calling;
}

/** herdr keeps its own time, so its wait is ended for it. Gives the time that it was asked to wait. */
async function waitInHerdr(timeout_ms) {
  proxy.fail('agent.wait', { code: 'timeout', message: 'timed out' }, { times: 1 });
  const { error } = await mcp.call('agent.wait', { target: 'busy', until: ['idle'], timeout_ms });
  return [proxy.requestsFor('agent.wait').at(-1).params.timeout_ms, error.hint];
}

const waitForReceipt = (timeout) => mcp.call('clankie.receipt.show', { id: queued.id, wait: true, timeout });
const prompt = (timeout_ms) => mcp.call('agent.prompt', { target: 'busy', text: 'Later', wait: { timeout_ms } });
const STILL_QUEUED = { delivery_state: 'queued', outcome: 'timeout' };

tryLimit('mcpWaitSeconds', 'a wait that names no time lasts that long, and says how things stand', async (seconds) => {
  for (const wait of [waitForReceipt, prompt])
    expect(await outlast(seconds, wait())).toMatchObject({ result: STILL_QUEUED, warnings: [] });
  expect(await waitInHerdr()).toEqual([seconds * 1000, 'Call again to wait longer.']);
});

tryLimit('mcpLongestWaitSeconds', 'a longer wait is cut, and says so', async (seconds) => {
  const ms = seconds * 1000;
  const cut = `timeout_ms was cut to ${ms}.`;
  for (const [wait, warnings] of [
    [() => waitForReceipt(seconds), []],
    [() => waitForReceipt(seconds * FAR), [`timeout was cut to ${seconds} s. Call again to wait longer.`]],
    [() => prompt(ms), []],
    [() => prompt(ms * 2), [cut]],
    [() => prompt(ms * 1000), [cut]],
  ]) {
    expect(await outlast(seconds, wait())).toMatchObject({ result: STILL_QUEUED, warnings });
  }
  expect(await waitInHerdr(ms)).toEqual([ms, 'Call again to wait longer.']);
  expect(await waitInHerdr(ms * FAR)).toEqual([ms, `${cut} Call again to wait longer.`]);
  const met = await mcp.call('agent.wait', { target: 'busy', until: ['working'], timeout_ms: ms * FAR });
  expect(met).toMatchObject({ ok: true, warnings: [cut] });
});

tryLimit('mcpCallSeconds', 'a change goes on as pending, and a read is refused', async (seconds) => {
  const reply = Promise.withResolvers();
  onTestFinished(() => reply.resolve());
  world.model.script = () => ({ text: 'At last.', holdUntil: reply.promise });
  const ask = (key) => mcp.call('clankie.ask', { text: 'Take your time' }, key);
  const first = await outlast(seconds, ask(), () => until('the model', () => world.model.requests.length > 0));
  expect(first).toMatchObject({ ok: true, pending: true, result: null });
  const again = ask(first.idempotency_key);
  await clock.untilWaiting(seconds * 1000);
  await clock.skip(seconds * 1000 - 1);
  reply.resolve();
  expect(await again).toMatchObject({ result: { reply: 'At last.' }, receipt_id: first.receipt_id });
  expect(world.model.requests).toHaveLength(1);

  // herdr's schema is stale by now, so this makes two calls to herdr. Neither is late by itself.
  const [schema, answer] = [Promise.withResolvers(), Promise.withResolvers()];
  onTestFinished(() => answer.resolve());
  const pings = proxy.requestsFor('ping').length;
  proxy.delay('ping', schema.promise, { times: 1 });
  proxy.delay('agent.wait', answer.promise, { times: 1 });
  const waits = proxy.requestsFor('agent.wait').length;
  const params = { target: 'busy', until: ['working'], timeout_ms: seconds * 1000 };
  const read = mcp.call('clankie.herdr.read', { method: 'agent.wait', params });
  await until('the first call', () => proxy.requestsFor('ping').length > pings);
  await clock.skip(2500);
  schema.resolve();
  await until('the second call', () => proxy.requestsFor('agent.wait').length > waits);
  await clock.skip(seconds * 1000 - 2501);
  expect(await isPending(read)).toBe(true);
  await clock.skip(1);
  expect((await read).error).toMatchObject({
    code: 'limit_exceeded',
    message: `clankie.herdr.read did not answer within ${seconds} s.`,
  });
});

const subscribe = () => mcp.call('events.subscribe', { subscriptions: [{ type: 'tab.renamed' }] });
const isSubscribed = ({ request, isSubscribed, isClosed }) =>
  isSubscribed && !isClosed && request.params.subscriptions[0].type === 'tab.renamed';
const untilSubscribed = () => until('the subscription', () => proxy.connections.some(isSubscribed));

tryLimit('mcpStreamSeconds', 'a stream gives what came in that time, and says that it was cut', async (seconds) => {
  const whole = await mcp.call('clankie.events', { since: 0 });
  expect(whole).toMatchObject({ result: { ended: true }, warnings: [] });
  const cut = { warnings: [expect.stringContaining('start')] };
  expect(await outlast(seconds, mcp.call('clankie.fleet.watch'))).toMatchObject({
    result: { ended: false, items: { 0: { agents: [{ name: 'busy' }] } } },
    ...cut,
  });
  const last = { event: 'tab_renamed', data: { label: 'At the last moment' } };
  const sending = () => untilSubscribed().then(() => proxy.inject(last));
  expect(await outlast(seconds, subscribe(), sending)).toMatchObject({ result: { events: [last] }, ...cut });
  await until('it to be closed', () => !proxy.connections.some(isSubscribed));
});

tryLimit('mcpResultBytes', 'past it a read is refused, a change gives its receipt, a stream is cut', async (bytes) => {
  async function callWith(padding, method, params) {
    proxy.rewrite(method, ({ id }) => ({ id, result: 'é'.repeat(padding / 2) + 'x'.repeat(padding % 2) }), {
      times: 1,
    });
    return mcp.call(method, params);
  }
  const room = bytes - JSON.stringify(await callWith(0, 'tab.list')).length;
  expect(Buffer.byteLength((await callWith(room, 'tab.list')).result)).toBe(room);
  const message = `The result is longer than ${bytes} bytes.`;
  for (const padding of [room + 1, bytes * FAR])
    expect((await callWith(padding, 'tab.list')).error).toMatchObject({ code: 'limit_exceeded', message });
  expect(await callWith(bytes * 2, 'workspace.rename', { workspace_id: 'w1', label: 'Renamed' })).toEqual({
    ok: true,
    receipt_id: expect.any(String),
    idempotent_replay: false,
    warnings: [`${message} It is left out.`],
  });
  expect((await world.herdr.snapshot()).workspaces[0].label).toBe('Renamed');

  const flooded = subscribe();
  await untilSubscribed();
  const events = times(200, (at) => ({ event: 'tab_renamed', data: { at, label: 'x'.repeat(bytes / 100) } }));
  for (const event of events) proxy.inject(event);
  const { result } = await flooded;
  expect(result.events.length).toBeGreaterThan(10);
  expect(result.events).toEqual(events.slice(0, result.events.length));
});
