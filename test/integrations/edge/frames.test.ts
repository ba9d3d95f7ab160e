import { on, once } from 'node:events';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { CLOSE, HEARTBEAT, LINK_HEADERS, parseObject } from '../../../src/integrations/edge/protocol.ts';
import { stayConnected } from '../../../src/integrations/link/connection.ts';
import { Relay } from '../../../src/integrations/link/relay.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import { connectTo, NOTHING_LOGGED, simulateDevice, startEdge } from '../../../testkit/edge.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';

const SEED = 11;
const STATES = ['queued', 'delivered', 'not_delivered', 'delivery_unknown'];

/** The value as it is, or with one part at any depth taken out or replaced. */
function damaged(value) {
  const anything = fc.jsonValue({ maxDepth: 2 });
  if (!value || typeof value !== 'object') return anything;
  const put = (name, part) => Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [name]: part });
  const parts = Object.keys(value).map((name) =>
    fc.option(damaged(value[name]), { nil: undefined }).map((part) => put(name, part)),
  );
  return fc.oneof(fc.constant(value), anything, ...parts.map((arbitrary) => ({ arbitrary, weight: 3 })));
}

/** Frames that are no JSON object: cut short, binary, or something else altogether. */
const garbage = fc.oneof(
  fc.nat(20).map((length) => '{"id":"q_1","answer":{}}'.slice(0, length)),
  fc.uint8Array(),
  fc.constantFrom('null', '[]', '"id"', '1', '['.repeat(100_000)),
);

test('the link answers every question once, passes on only whole ones, and hangs up on what it cannot read', async () => {
  let socket = null;
  class Socket extends EventTarget {
    static OPEN = 1;
    readyState = 1;
    constructor() {
      super();
      socket = this;
    }
    send = (text) => this.dispatchEvent(new MessageEvent('sent', { data: JSON.parse(text) }));
    close = () => (this.readyState = 3);
  }
  vi.stubGlobal('WebSocket', Socket);
  onTestFinished(vi.unstubAllGlobals);
  const connector = { id: 'conn_1', name: 'app', grants: ['read'] };
  const frames = [
    { kind: 'call', id: 'q', connector, tool: 'herdr_exec', input: { command: 'true' }, key: 'k' },
    { kind: 'settle', id: 'q', connector, key: 'k' },
    { kind: 'hook', id: 'q', base64: 'e30=', signature: 's' },
    { kind: 'cancel', id: 'other' },
    { kind: 'welcome' },
  ];
  const seen = new Set();

  async function check(frame, noise) {
    const passed = [];
    const relay = new Relay({
      bridge: async (request) => passed.push(request) && succeeded({ result: { receipt: null } }),
      webhook: async (body) => passed.push({ body }) && { status: 200, body: '{}' },
    });
    const stop = new AbortController();
    const device = { url: 'http://127.0.0.1', device_id: 'dev_1', secret: 's' };
    const ended = stayConnected({ device, relay, onState() {}, signal: stop.signal });
    const [line, sent] = [socket, []];
    line.addEventListener('sent', ({ data }) => sent.push(data));
    const say = (data) => line.dispatchEvent(new MessageEvent('message', { data }));

    say(JSON.stringify(frame));
    // This service answers without waiting for anything.
    await new Promise(setImmediate);
    const isObject = frame?.constructor === Object;
    const isQuestion = isObject && typeof frame.id === 'string' && !['cancel', 'welcome'].includes(frame.kind);
    expect(sent.map(({ id }) => id)).toEqual(isQuestion ? [frame.id] : []);
    expect(line.readyState).toBe(isObject ? 1 : 3);
    const { error, delivery_state } = sent[0]?.answer ?? {};
    seen.add(error?.code ?? (isQuestion && frame.kind));
    if (error) expect([delivery_state, passed]).toEqual(['not_delivered', []]);
    else expect(passed.length).toBe(sent.length);
    for (const { connector, tool, body } of passed) {
      if (!body)
        expect([connector.id, connector.name, tool].map((each) => typeof each)).toEqual(Array(3).fill('string'));
    }

    say(noise);
    expect(line.readyState).toBe(3);
    stop.abort();
    await ended;
  }
  await fc.assert(fc.asyncProperty(fc.oneof(...frames.map(damaged)), garbage, check), { seed: SEED, numRuns: 500 });
  expect(seen).toEqual(new Set([false, 'call', 'settle', 'hook', 'invalid_input', 'unknown_operation']));
});

let [sandbox, edge, app, device] = [];

beforeAll(async () => {
  sandbox = await createSandbox({ herdr: false });
  edge = await startEdge(sandbox);
  [app, device] = await Promise.all([connectTo(edge), simulateDevice(edge, 'raw')]);
});
afterAll(() => sandbox?.dispose());

/** The device's end of the socket, on which a test says what it likes. */
async function openLine() {
  const headers = { authorization: `Bearer ${device.secret}`, [LINK_HEADERS.device]: device.device_id };
  const socket = new WebSocket(`${edge.url.replace('http', 'ws')}/link`, { headers });
  const messages = on(socket, 'message');
  await once(socket, 'open');
  sandbox.onDispose(() => socket.close());
  async function next(kind, key) {
    socket.send(HEARTBEAT.ping);
    for (;;) {
      const frame = parseObject((await messages.next()).value[0].data) ?? {};
      if (frame.kind === kind && (!key || frame.key === key)) return frame;
      if (frame.kind === 'settle') reply(frame, { receipt: { id: 'r_0', delivery_state: 'delivered' } });
    }
  }
  const reply = ({ id }, answer) => socket.send(JSON.stringify({ id, answer }));
  return { socket, next, reply };
}

let keys = 0;
const change = (idempotency_key) => app.attempt('exec', { command: 'true', idempotency_key });
const showReceipt = async (id) => (await app.call('clankie.receipt.show', { id })).result;
const REFUSED = { error: { code: 'service_not_running', message: 'Down.', hint: '' }, delivery_state: 'not_delivered' };
const DONE = { receipt_id: 'r_1', delivery_state: 'delivered', pending: false, pane_id: 'w1:p1' };

test('whatever a device answers, the caller gets that result or a clear failure, and never a guess at `not_delivered`', async () => {
  const line = await openLine();
  const answers = fc.oneof(
    damaged({ result: succeeded(DONE) }),
    damaged(REFUSED),
    damaged(DONE).map((document) => ({ result: { content: [{ type: 'text', text: JSON.stringify(document) }] } })),
  );
  const seen = new Set();
  async function check(answer, stray) {
    const key = `key-${keys++}`;
    const calling = change(key);
    const question = await line.next('call', key);
    line.socket.send(JSON.stringify(stray));
    line.reply(question, answer);
    line.reply(question, REFUSED);
    const { device_id, device_name: _, ref: __, ...document } = await calling;
    expect(device_id).toBe(device.device_id);
    seen.add(document.idempotency_key ? document.delivery_state : 'result');
    if (!document.idempotency_key) return void expect(document).toEqual(JSON.parse(answer.result.content[0].text));
    expect(document).toMatchObject({ ok: false, idempotency_key: key, receipt_id: expect.stringContaining('_er_') });
    if (document.delivery_state === 'not_delivered') expect(answer.delivery_state).toBe('not_delivered');
    else expect(document.error.code).toBe('delivery_unknown');
  }
  const strays = fc.record({ id: fc.jsonValue({ maxDepth: 1 }), answer: fc.jsonValue() }, { requiredKeys: [] });
  await fc.assert(fc.asyncProperty(answers, strays, check), { seed: SEED, numRuns: 80 });
  expect(seen).toEqual(new Set(['result', 'not_delivered', 'delivery_unknown']));
});

test('a frame that cannot be read ends the socket, and only a whole answer from the ledger settles the call', async () => {
  let line = await openLine();
  const settlement = { receipt: { id: 'r_1', delivery_state: 'delivered' }, result: succeeded(DONE) };
  const seen = new Set();
  async function check(noise, answer) {
    const key = `key-${keys++}`;
    const calling = change(key);
    await line.next('call', key);
    line.socket.send(noise);
    expect((await line.next('close')).code).toBe(CLOSE.garbled);
    const { delivery_state, receipt_id } = await calling;
    expect(delivery_state).toBe('delivery_unknown');

    line = await openLine();
    await line.next('settle', key);
    const showing = showReceipt(receipt_id);
    line.reply(await line.next('settle', key), answer);
    const shown = (await showing).delivery_state;
    seen.add(shown);
    expect(STATES).toContain(shown);
    if (shown !== 'delivery_unknown') expect(shown).toBe(answer.receipt === null ? 'not_delivered' : 'delivered');
  }
  const examples = [['', { receipt: null }]];
  await fc.assert(fc.asyncProperty(garbage, damaged(settlement), check), { seed: SEED, numRuns: 30, examples });
  expect(seen).toEqual(new Set(['delivered', 'not_delivered', 'delivery_unknown']));
});

test("a webhook's sender gets the device's answer, or is asked to send it again", async () => {
  const line = await openLine();
  async function check(answer) {
    const posting = fetch(`${edge.url}/hooks/linear/${device.device_id}`, { method: 'POST', body: '{}' });
    line.reply(await line.next('hook'), answer);
    const response = await posting;
    const got = { status: response.status, body: await response.text() };
    if (got.status === 503) expect(JSON.parse(got.body).error.code).toBe('device_offline');
    else expect(answer).toMatchObject(got);
  }
  const examples = [101, 200, 204, 302].map((status) => [{ status, body: '{}' }]);
  await fc.assert(fc.asyncProperty(damaged({ status: 401, body: '{}' }), check), { seed: SEED, numRuns: 30, examples });
});

test('a late result too long to keep still settles its receipt, and a ledger that forgets undoes nothing', async () => {
  const line = await openLine();
  async function cutThenSettle(key, answer) {
    const calling = change(key);
    line.reply(await line.next('call', key), { ...REFUSED, delivery_state: 'delivery_unknown' });
    line.reply(await line.next('settle', key), answer);
    const { receipt_id } = await calling;
    // Frames are heard in order, so the settlement has been by the time that this is answered.
    const looking = app.attempt('inspect');
    line.reply(await line.next('call'), { result: succeeded({}) });
    await looking;
    return showReceipt(receipt_id);
  }
  const receipt = { id: 'r_1', delivery_state: 'delivered' };
  const sized = (bytes) => ({ receipt, result: succeeded({ text: 'x'.repeat(bytes) }) });
  expect((await cutThenSettle('fits', sized(limits.mcpResultBytes - 100))).late_result.ok).toBe(true);
  const settled = { delivery_state: 'delivered', device_receipt_id: 'r_1', late_result: null };
  expect(await cutThenSettle('long', sized(limits.mcpResultBytes * 10))).toMatchObject(settled);
  expect(await cutThenSettle('long', { receipt: null })).toMatchObject(settled);

  expect(await edge.kill()).toMatch(NOTHING_LOGGED);
});
