import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import { CALLBACK, connectTo, NOTHING_LOGGED, simulateDevice, startEdge } from '../../../testkit/edge.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { until } from '../../../testkit/until.ts';
import { alter } from './stored.ts';

// One Edge, with one device that answers as `respond` says. The tests run in order.
let [sandbox, edge, app, device, link, respond] = [];

beforeAll(async () => {
  sandbox = await createSandbox({ herdr: false });
  edge = await startEdge(sandbox);
  [app, device] = await Promise.all([connectTo(edge), simulateDevice(edge, 'only')]);
  await edge.ask('device.default', { device: 'only' });
  link = device.link({ answer: async (question) => respond(question) });
  await link.is('connected');
});
afterEach(() => edge.checkMemory());
afterAll(() => sandbox?.dispose());

function post(path, body) {
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${app.saved.tokens.access_token}` };
  return fetch(`${edge.url}${path}`, { method: 'POST', body, headers, duplex: 'half' });
}
const statusOf = async (...request) => {
  const response = await post(...request);
  await response.arrayBuffer();
  return response.status;
};
const registration = JSON.stringify({ redirect_uris: [CALLBACK] });

async function tryBodies(path, most, body, status) {
  // It stays open, so only a refusal at the limit ends this.
  const endless = new ReadableStream({ start: (controller) => controller.enqueue(Buffer.alloc(most + 1, ' ')) });
  const statuses = [await statusOf(path, body.padEnd(most)), await statusOf(path, endless)];
  expect([path, ...statuses]).toEqual([path, status, 413]);
}

tryLimit('edgeFormBytes', 'a body of the limit is read, and a longer one is refused', async (limit) => {
  for (const [path, body, status] of [
    ['/oauth/register', registration, 201],
    ['/oauth/token', '{}', 400],
    ['/authorize', 'poll=', 200],
    ['/v1/device.enrol', '{"code":"wrong","name":"x"}', 401],
  ]) {
    await tryBodies(path, limit, body, status);
    const { error } = await (await post(path, body.padEnd(limit * FAR))).json();
    expect(error).toMatchObject({ code: 'limit_exceeded', message: `This request may be ${limit} bytes.` });
  }
});

test('a call and a webhook are read up to their own limits', async () => {
  respond = ({ kind }) => (kind === 'hook' ? { status: 200, body: '{}' } : { result: succeeded({}) });
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'herdr_inspect' } };
  await tryBodies(`/hooks/linear/${device.device_id}`, limits.inboxEventBytes, '{}', 200);
  await tryBodies('/mcp', limits.requestBytes, JSON.stringify(call), 200);
});

test('the longest input, key and image pass whole, and what is too long or malformed is not sent', async () => {
  const data = Buffer.alloc(limits.imageBytes).toString('base64');
  const asked = [];
  respond = (question) =>
    asked.push(question) && { result: succeeded({}, { type: 'image', data, mimeType: 'image/png' }) };
  const input = {
    content: 'é'.repeat(limits.requestBytes / 2 - 1000),
    idempotency_key: '☕'.repeat(limits.keyCharacters),
  };
  const { content } = await app.client.callTool({ name: 'herdr_fs_write', arguments: input });
  expect([asked[0].input.content === input.content, content[1].data === data]).toEqual([true, true]);

  for (const [given, code] of [
    [{ idempotency_key: 'k'.repeat(limits.keyCharacters + 1) }, 'invalid_input'],
    [{ device: 'd'.repeat(1_000_000) }, 'device_not_found'],
    [{ device: 1 }, 'invalid_input'],
    [{ target: 'herdr_ref_x' }, 'invalid_input'],
  ]) {
    expect((await app.attempt('call', given)).error.code).toBe(code);
  }
  expect(asked).toHaveLength(1);
});

tryLimit('edgeInputDepth', 'an input as deep as the limit arrives whole, and no deeper one is sent', async (limit) => {
  const asked = [];
  respond = (question) => asked.push(question) && { result: succeeded({}) };
  const nest = (depth) => `{"a":${'['.repeat(depth - 2)}${']'.repeat(depth - 2)}}`;
  await app.use('call', { method: 'ping', params: nest(limit) });
  const refusal = { code: 'limit_exceeded', message: `A call's input may be ${limit} levels deep.` };
  for (const depth of [limit + 1, 100_000]) {
    expect((await app.attempt('call', { method: 'ping', params: nest(depth) })).error).toMatchObject(refusal);
    // As an object, it passes through the SDK first. No client could serialise the deeper one.
    const params = `{"name":"herdr_call","arguments":{"method":"ping","params":${nest(depth)}}}`;
    const { result } = await (
      await post('/mcp', `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`)
    ).json();
    expect(JSON.parse(result.content[0].text).error).toMatchObject(refusal);
  }
  expect(asked.map(({ input }) => JSON.stringify(input.params))).toEqual([nest(limit)]);
});

tryLimit('edgeOpenCalls', 'a device takes so many calls at once, and the rest are not delivered', async (limit) => {
  const [asked, release] = [[], Promise.withResolvers()];
  respond = (question) => asked.push(question) && release.promise;
  const lookAtOnce = (count) => Promise.all(times(count, () => app.attempt('inspect')));
  const open = lookAtOnce(limit);
  await until('the calls to arrive', () => asked.length === limit);
  const refusals = (await lookAtOnce(limit * 3)).map(({ error, delivery_state }) => `${error.code} ${delivery_state}`);
  expect(new Set(refusals)).toEqual(new Set(['limit_exceeded not_delivered']));
  release.resolve({ result: succeeded({}) });
  expect((await open).filter(({ ok }) => !ok)).toEqual([]);
  await app.use('inspect');
  expect(asked).toHaveLength(limit + 1);
});

test('a state of a newer format is refused and left as it is', async () => {
  expect(await edge.kill()).toMatch(NOTHING_LOGGED);
  expect(alter(edge, 'Device', 'SELECT version FROM format')).toEqual([{ version: 1 }]);
  expect(alter(edge, 'Hub', 'UPDATE format SET version = version + 1 RETURNING version')).toEqual([{ version: 2 }]);
  expect(await edge.owner.failure(['edge', 'serve'])).toMatchObject({
    code: 'store_too_new',
    message: "The Edge's state has format 2, and this version of it reads up to 1.",
    exit: 78,
  });
  expect(alter(edge, 'Hub', 'UPDATE format SET version = version - 1 RETURNING version')).toEqual([{ version: 1 }]);
});
