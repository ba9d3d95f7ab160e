import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { tools } from '../../../src/integrations/mcp/contract.ts';
import { connect, enrol } from '../../../testkit/mcp.ts';
import { createWorld } from '../../../testkit/world.ts';

let [world, end] = [];

beforeAll(async () => {
  world = await createWorld({ herdr: false, onEnd: (dispose) => (end = dispose) });
});
afterAll(() => end());

const post = ({ url, headers }, path, body = {}, more = {}) =>
  fetch(`${url}${path}`, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...more },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
const rpc = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });
const replyOf = async (response) => JSON.parse(/\{.*/.exec(await response.text())[0]);

test('every version of the protocol is served, with no session', async () => {
  const client = await enrol(world.clankie);
  for (const protocolVersion of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    const hello = { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } };
    const response = await post(client, '/mcp', rpc('initialize', hello));
    expect(response.headers.has('mcp-session-id')).toBe(false);
    expect((await replyOf(response)).result.protocolVersion).toBe(protocolVersion);
    const stale = { 'mcp-session-id': 'from-before-a-restart', 'mcp-protocol-version': protocolVersion };
    expect((await replyOf(await post(client, '/mcp', rpc('tools/list'), stale))).result.tools).toEqual(tools);
  }
  expect((await connect(world)).client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
  expect((await replyOf(await post(client, '/mcp', '{'))).error.code).toBe(-32700);
});

test('with no herdr the tools say so, and the rest works', async () => {
  const mcp = await connect(world);
  expect(await mcp.use('inspect')).toMatchObject({ reachable: false, reason: { code: 'herdr_missing' } });
  expect((await mcp.use('skill')).runtime).toMatchObject({ herdr: 'herdr_missing', agents: null });
  expect(await mcp.use('methods', { query: 'clankie.ask' })).toMatchObject({
    count: 1,
    warnings: [expect.stringContaining('not installed')],
  });
  expect((await mcp.call('agent.list')).error.code).toBe('herdr_missing');
  expect((await mcp.call('clankie.status')).result.running).toBe(true);
});

test('a token is shown once, is stored nowhere, and has only its grants', async () => {
  const { clankie } = world;
  const { token, grants } = await clankie.json(['clients', 'add', 'reader']);
  const reader = { url: (await clankie.client.call('status', {})).url, headers: { authorization: `Bearer ${token}` } };
  expect(grants).toEqual(['read']);
  expect((await post(reader, '/v1/fleet')).status).toBe(200);
  expect((await post(reader, '/v1/ask', { text: 'hello' })).status).toBe(403);
  const widened = { tool: 'herdr_call', input: { method: 'clankie.ask' }, grants: ['shell'] };
  expect(await (await post(reader, '/bridge', widened)).text()).toContain('forbidden');
  expect((await clankie.run(['clients'])).stdout).toMatch(/^reader +read +20/m);

  const add = () => clankie.client.call('client.add', { name: 'twice' }, { key: 'once' });
  const [first, second] = [await add(), await add()];
  expect(second).toEqual({ ...first, token: null });
  const files = readdirSync(clankie.places.state, { recursive: true, withFileTypes: true }).filter((each) =>
    each.isFile(),
  );
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1')).join();
  expect([token, first.token, first.id].map((text) => stored.includes(text))).toEqual([false, false, true]);

  expect((await clankie.failure(['clients', 'add', 'reader'])).message).toBe(
    'There is already a client called "reader".',
  );
  expect((await clankie.failure(['clients', 'add', 'x', '--grants', 'read,root'])).message).toBe(
    '"root" is not a grant.',
  );
});

test('a client with every grant still cannot administer clients', async () => {
  const client = await enrol(world.clankie);
  for (const [name, input] of Object.entries({ list: {}, add: { name: 'more' }, revoke: { client: client.name } })) {
    expect((await replyOf(await post(client, `/v1/client.${name}`, input))).error.code).toBe('forbidden');
  }
});

test("revoking cuts what is open, and leaves others' streams alone", async () => {
  const [gone, other] = [await enrol(world.clankie), await enrol(world.clankie)];
  const streams = await Promise.all([gone, other].map((each) => post(each, '/v1/events', { follow: true })));
  const cut = streams[0].text().catch(() => 'cut');
  await world.clankie.json(['clients', 'revoke', gone.name]);
  expect(await cut).toBe('cut');
  const refused = await post(gone, '/mcp', rpc('tools/list'));
  expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([401, 'Bearer']);

  const { name } = await enrol(world.clankie);
  let heard = '';
  for await (const text of streams[1].body.pipeThrough(new TextDecoderStream())) {
    heard += text;
    if (heard.includes(`"${name}"`)) break;
  }
  expect(heard).toContain('client.revoked');
});
