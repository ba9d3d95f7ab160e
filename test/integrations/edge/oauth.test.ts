import { afterAll, beforeAll, expect, test } from 'vitest';
import { edgeApi } from '../../../src/integrations/edge/api.ts';
import { callEdge } from '../../../src/integrations/edge/client.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import {
  addEdgeRelay,
  authorizeUrl,
  CALLBACK,
  connectTo,
  openConsent,
  refusalOf,
  simulateDevice,
  startEdge,
  VERIFIER,
} from '../../../testkit/edge.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';

// One Edge with no service behind it. Devices are the real link's socket, with a made-up answer.
let [sandbox, edge, app] = [];

beforeAll(async () => {
  sandbox = await createSandbox({ herdr: false });
  edge = await startEdge(sandbox);
  app = await connectTo(edge);
});
afterAll(() => sandbox?.dispose());

const post = (path, body, headers = {}) => fetch(`${edge.url}${path}`, { method: 'POST', body, headers });
const bearer = (token = app.saved.tokens.access_token) => ({ authorization: `Bearer ${token}` });
const rpc = (method, params, headers = bearer()) =>
  post('/mcp', JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), {
    'content-type': 'application/json',
    ...headers,
  });
const askToken = async (fields) => (await post('/oauth/token', new URLSearchParams(fields))).json();
const register = (fields) =>
  post('/oauth/register', JSON.stringify({ redirect_uris: [CALLBACK], ...fields }), {
    'content-type': 'application/json',
  });
const answering = (who) => ({ answer: async () => ({ result: succeeded({ who }) }) });

test('discovery is found wherever connectors look, with one issuer', async () => {
  const read = async (path) => (await fetch(`${edge.url}${path}`)).json();
  for (const [before, after] of [
    ['', ''],
    ['', '/mcp'],
    ['/mcp', ''],
  ]) {
    for (const name of ['oauth-authorization-server', 'openid-configuration']) {
      expect(await read(`${before}/.well-known/${name}${after}`)).toMatchObject({
        issuer: edge.url,
        code_challenge_methods_supported: ['S256'],
        registration_endpoint: `${edge.url}/oauth/register`,
      });
    }
    expect((await read(`${before}/.well-known/oauth-protected-resource${after}`)).resource).toBe(`${edge.url}/mcp`);
  }
  const refused = await rpc('tools/list', {}, {});
  expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([
    401,
    expect.stringContaining('resource_metadata'),
  ]);
  const unknown = await post('/oauth/token', new URLSearchParams({ grant_type: 'refresh_token', client_id: 'gone' }));
  expect([unknown.status, (await unknown.json()).error]).toEqual([401, 'invalid_client']);
});

test('there are no sessions, the handshake is a stream, a call is JSON, and GET stays open', async () => {
  const stale = { ...bearer(), 'mcp-session-id': 'stale', accept: 'application/json' };
  const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'c', version: '1' } };
  for (const [method, params, type, text] of [
    ['initialize', hello, 'text/event-stream', '"protocolVersion":"2025-11-25"'],
    ['tools/list', {}, 'text/event-stream', 'herdr_devices'],
    ['tools/call', { name: 'herdr_inspect' }, 'application/json', 'device_not_found'],
  ]) {
    const response = await rpc(method, params, stale);
    expect([response.headers.get('content-type'), response.headers.get('mcp-session-id')]).toEqual([type, null]);
    expect(await response.text()).toContain(text);
  }
  expect(app.client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
  const reader = (await fetch(`${edge.url}/mcp`, { headers: bearer() })).body.getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toBe(': keep-alive\n\n');
  await reader.cancel();
  const broken = await post('/mcp', '{', { ...bearer(), 'content-type': 'application/json' });
  expect((await broken.json()).error.code).toBe(-32700);
});

test('an approved client is asked about again, and gets nothing until the owner answers', async () => {
  const page = await openConsent(authorizeUrl(edge, app));
  const early = await page.submit();
  expect([early.status, early.headers.get('location')]).toEqual([200, null]);
  await edge.owner.json(['edge', 'deny', page.code.toLowerCase()]);
  expect(await refusalOf(edge.ask('request.approve', { code: page.code }))).toBe('not_found');
  expect(Object.fromEntries((await page.finish()).searchParams)).toMatchObject({ error: 'access_denied', state: 'st' });
});

test('a connector that is disconnected while its page is open gets no code', async () => {
  const page = await openConsent(authorizeUrl(edge, app));
  const { id } = await edge.ask('request.approve', { code: page.code });
  await edge.ask('connector.revoke', { connector: id });
  expect((await page.finish()).searchParams.get('error')).toBe('access_denied');
});

test('a grant needs the same browser and the verifier, rotates, and can be given back', async () => {
  const page = await openConsent(authorizeUrl(edge, app, { scope: 'mcp offline_access' }));
  expect(await edge.owner.json(['edge', 'approve', page.code, '--grants', 'files,read'])).toMatchObject({
    name: 'test-app-2',
    grants: ['read', 'files'],
    redirect_host: 'app.example',
  });
  expect((await page.submit({})).status).toBe(400);
  const code = (await page.finish()).searchParams.get('code');
  expect((await page.submit()).status).toBe(400);

  const { client_id } = app.saved.clientInformation;
  const exchange = (code_verifier) =>
    askToken({ grant_type: 'authorization_code', client_id, code, code_verifier, redirect_uri: CALLBACK });
  const refresh = ({ refresh_token }) => askToken({ grant_type: 'refresh_token', client_id, refresh_token });
  expect((await exchange('w'.repeat(43))).error).toBe('invalid_grant');
  const first = await exchange(VERIFIER);
  expect(first.scope).toBe('mcp offline_access');
  const third = await refresh(await refresh(first));
  expect((await rpc('ping', {}, bearer(third.access_token))).status).toBe(200);
  expect((await refresh(first)).error).toBe('invalid_grant');

  await post('/oauth/token', new URLSearchParams({ client_id, token: third.refresh_token }));
  expect((await rpc('ping', {}, bearer(third.access_token))).status).toBe(401);
  expect((await edge.owner.json(['edge', 'connectors'])).connectors).toMatchObject([{ name: 'test-app' }]);
  // The other account of the same client is untouched.
  await app.use('devices');
});

test('the page calls an address local only if it is', async () => {
  for (const [redirect_uri, isLocal] of [
    ['http://127.0.0.1:8000/back', true],
    ['https://localhost.app.example/back', false],
  ]) {
    const { client_id } = await (await register({ redirect_uris: [redirect_uri] })).json();
    const { html } = await openConsent(authorizeUrl(edge, app, { client_id, redirect_uri }));
    expect(html.includes('a program on this computer')).toBe(isLocal);
  }
});

test('a request with no PKCE, or for another address, gets no code and no redirect', async () => {
  const registered = await register({ token_endpoint_auth_method: 'client_secret_post' });
  const { client_id, client_secret_expires_at } = await registered.json();
  expect(client_secret_expires_at).toBe(0);
  for (const more of [
    { client_id, code_challenge: '', code_challenge_method: '' },
    { code_challenge_method: 'plain' },
    { redirect_uri: 'https://other.example/callback' },
  ]) {
    expect((await fetch(authorizeUrl(edge, app, more), { redirect: 'manual' })).status).toBe(400);
  }
});

test('a code enrols one device, and a refused name does not use it up', async () => {
  await simulateDevice(edge, 'first');
  const { code } = await edge.owner.json(['edge', 'invite']);
  const enrol = (name) => refusalOf(callEdge(edge, 'device.enrol', { code, name }));
  expect([await enrol('FIRST'), await enrol('dev_0'), await enrol('a b')]).toEqual(Array(3).fill('invalid_input'));
  expect((await Promise.all([enrol('one'), enrol('two')])).sort()).toEqual(['accepted', 'unauthorized']);
});

test('a newer link fences the older, whichever connects last, and even while it is away', async () => {
  const wire = await addEdgeRelay(edge);
  const device = await simulateDevice(edge, 'fenced', wire.url);
  const older = device.link(answering('older'));
  await older.is('connected');
  const newer = device.link(answering('newer'));
  await older.ended;
  expect(older.states).toEqual(['connected', 'replaced']);
  expect((await app.use('inspect', { device: 'fenced' })).who).toBe('newer');

  Object.assign(wire, { isDown: true }).cut();
  await newer.is('unreachable');
  const newest = device.link(answering('newest'), { device: { ...device, url: edge.url } });
  await newest.is('connected');
  expect((await app.use('inspect', { device: 'fenced' })).who).toBe('newest');
  newest.stop();
  await expect
    .poll(async () => (await app.attempt('inspect', { device: 'fenced' })).delivery_state)
    .toBe('not_delivered');
  wire.isDown = false;
  await newer.is('replaced');
});

test('a link that hears no heartbeat connects again, and a wrong secret gets no link', async () => {
  const wire = await addEdgeRelay(edge);
  const device = await simulateDevice(edge, 'silent', wire.url);
  const seenAt = async () => (await app.use('devices')).devices.find(({ name }) => name === 'silent').last_seen_at;
  const link = device.link(answering('silent'), { heartbeatMs: 500 });
  await link.is('connected');
  const connectedAt = await seenAt();
  await expect.poll(seenAt).not.toBe(connectedAt);
  wire.drops = 'down';
  await link.is('unreachable');
  wire.cut();
  await link.is('connected');
  link.stop();

  const stranger = device.link(answering('stranger'), { device: { ...device, url: edge.url, secret: 'wrong' } });
  await stranger.is('unknown');
  stranger.stop();
});

test("only the owner's key administers", async () => {
  const token = { url: edge.url, key: app.saved.tokens.access_token };
  const { device_id, secret } = await simulateDevice(edge, 'plain');
  expect(await refusalOf(callEdge({ ...token, key: secret }, 'device.invite', {}))).toBe('unauthorized');
  expect(await refusalOf(callEdge(token, 'device.leave', { device: device_id }))).toBe('unauthorized');
  for (const name of Object.keys(edgeApi).filter((each) => !/enrol|leave/.test(each))) {
    expect([name, await refusalOf(callEdge(token, name, {}))]).toEqual([name, 'unauthorized']);
  }

  const fromCaptain = await edge.owner.failure(['edge', 'invite'], { env: { CLANKIE_CAPTAIN_TURN: 't' } });
  expect(fromCaptain.code).toBe('forbidden');
});
