import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { callEdge } from '../../../src/integrations/edge/client.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import {
  addEdgeRelay,
  authorizeUrl,
  connectTo,
  NOTHING_LOGGED,
  openConsent,
  refusalOf,
  simulateDevice,
} from '../../../testkit/edge.ts';
import { FAR, tryLimit } from '../../../testkit/limits.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { startClockedEdge } from './clocked.ts';
import { alter } from './stored.ts';

const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];
const answering = { answer: async () => ({ result: succeeded({ receipt_id: 'r_1' }) }) };

async function startWithApp() {
  const sandbox = await createSandbox({ herdr: false });
  onTestFinished(sandbox.dispose);
  const edge = await startClockedEdge(sandbox);
  return { edge, app: await connectTo(edge) };
}

async function refresh(edge, { saved }) {
  const { client_id } = saved.clientInformation;
  const body = new URLSearchParams({
    grant_type: 'refresh_token',
    client_id,
    refresh_token: saved.tokens.refresh_token,
  });
  return (await fetch(`${edge.url}/oauth/token`, { method: 'POST', body })).json();
}

tryLimit('edgeCodeMinutes', 'a code works to the end of its life, and is refused after it', async (limit) => {
  const { edge, app } = await startWithApp();
  const makeCodes = async () => [await edge.ask('device.invite'), await openConsent(authorizeUrl(edge, app))];
  const [invitation, page] = await makeCodes();
  const [unused, unanswered] = await makeCodes();
  expect(Date.parse(invitation.expires_at)).toBe(edge.now() + limit * MINUTE);

  await edge.skip(limit * MINUTE - SECOND);
  await callEdge(edge, 'device.enrol', { code: invitation.code, name: 'early' });
  await edge.ask('request.approve', { code: page.code });
  expect((await page.finish()).searchParams.has('code')).toBe(true);

  for (const ms of [2 * SECOND, limit * MINUTE * FAR]) {
    await edge.skip(ms);
    const enrolling = callEdge(edge, 'device.enrol', { code: unused.code, name: 'late' });
    await expect(enrolling).rejects.toThrow('This code is wrong, used or expired.');
    expect(await refusalOf(edge.ask('request.approve', { code: unanswered.code }))).toBe('not_found');
    expect(await (await unanswered.submit()).text()).toContain('This request has expired');
  }
});

tryLimit('accessTokenMinutes', 'a token works to the end of its life, and is then refreshed', async (limit) => {
  const { edge, app } = await startWithApp();
  const first = app.saved.tokens;
  expect(first.expires_in).toBe(limit * 60);
  await edge.skip(limit * MINUTE - SECOND);
  await app.use('devices');
  expect(app.saved.tokens).toBe(first);

  for (const ms of [2 * SECOND, limit * MINUTE * FAR]) {
    const headers = { authorization: `Bearer ${app.saved.tokens.access_token}` };
    await edge.skip(ms);
    const response = await fetch(`${edge.url}/mcp`, { method: 'POST', headers });
    expect([response.status, response.headers.get('www-authenticate')]).toEqual([
      401,
      expect.stringContaining('invalid_token'),
    ]);
    await app.use('devices');
  }
});

tryLimit('connectorIdleDays', 'each use gives a connector its time again, and an idle one lapses', async (limit) => {
  const { edge, app } = await startWithApp();
  const idle = await connectTo(edge, { name: 'Idle' });
  const listNames = async () => (await edge.ask('connector.list')).connectors.map(({ name }) => name);
  for (const names of [['test-app', 'idle'], ['test-app']]) {
    // The OAuth library refreshes nothing in a grant's last minute.
    await edge.skip(limit * DAY - 2 * MINUTE);
    await app.use('devices');
    expect(await listNames()).toEqual(names);
  }
  expect((await refresh(edge, idle)).error).toBe('invalid_grant');

  await edge.skip(limit * DAY * FAR);
  expect((await refresh(edge, app)).error).toBe('invalid_grant');
  const page = await openConsent(authorizeUrl(edge, app));
  expect(await edge.ask('request.approve', { code: page.code })).toMatchObject({ name: 'test-app' });
  expect((await page.finish()).searchParams.has('code')).toBe(true);
});

tryLimit('edgeReceiptDays', 'a receipt speaks for its key to the end of its life, and then goes', async (limit) => {
  const { edge, app } = await startWithApp();
  const device = await simulateDevice(edge, 'only');
  const change = (idempotency_key) => app.attempt('exec', { idempotency_key });
  async function changeOnline(key) {
    const link = device.link(answering);
    await link.is('connected');
    expect((await change(key)).ok).toBe(true);
    link.stop();
    await expect.poll(async () => (await app.use('devices')).devices[0].connection).toBe('offline');
  }
  await changeOnline('old');
  await edge.skip(limit * DAY - SECOND);
  const { delivery_state, receipt_id: id } = await change('old');
  expect([delivery_state, (await app.call('clankie.receipt.show', { id })).ok]).toEqual(['delivered', true]);

  for (const ms of [2 * SECOND, limit * DAY * 3]) {
    await edge.skip(ms);
    expect((await app.call('clankie.receipt.show', { id })).error.message).toContain('or it has expired');
  }
  await changeOnline('new');
  expect(await edge.kill()).toMatch(NOTHING_LOGGED);
  expect(alter(edge, 'Device', 'SELECT key FROM receipts')).toEqual([{ key: 'new' }]);
});

tryLimit('edgeGraceSeconds', 'a call waits for a link that has just dropped, and no longer', async (limit) => {
  const { edge, app } = await startWithApp();
  const wire = await addEdgeRelay(edge);
  const device = await simulateDevice(edge, 'only', wire.url);
  const asked = [];
  /** The call is made just before the grace ends, and given time to be refused in error. */
  async function dropAndCall(idempotency_key) {
    const link = device.link({ answer: (question) => asked.push(question.key) && answering.answer() });
    await link.is('connected');
    Object.assign(wire, { isDown: true }).cut();
    await expect.poll(async () => (await app.use('devices')).devices[0].connection).toBe('offline');
    await edge.skip(limit * SECOND - 100);
    const calling = app.attempt('exec', { idempotency_key });
    expect(await Promise.race([calling, sleep(SECOND, 'waiting')])).toBe('waiting');
    return { link, calling };
  }
  const early = await dropAndCall('early');
  wire.isDown = false;
  expect((await early.calling).ok).toBe(true);
  early.link.stop();

  const late = await dropAndCall('late');
  await edge.skip(limit * SECOND * FAR);
  expect(await late.calling).toMatchObject({ error: { code: 'device_offline' }, delivery_state: 'not_delivered' });
  wire.isDown = false;
  await late.link.is('connected');
  await app.use('exec', { idempotency_key: 'after' });
  expect(asked).toEqual(['early', 'after']);
});
