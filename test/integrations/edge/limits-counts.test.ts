import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { callEdge } from '../../../src/integrations/edge/client.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import {
  authorizeUrl,
  CALLBACK,
  connectTo,
  NOTHING_LOGGED,
  openConsent,
  refusalOf,
  simulateDevice,
} from '../../../testkit/edge.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { createSandbox } from '../../../testkit/sandbox.ts';
import { startClockedEdge } from './clocked.ts';
import { alter, fill } from './stored.ts';

// Each device that is listed gets a database of its own.
const PAGES = 5;

// One Edge, whose tables are filled while it is down. Its clock is held, so no minute of attempts ends by itself.
// The tests run in order.
let [sandbox, edge, app, device] = [];

const connect = () => device.link({ answer: async () => ({ result: succeeded({}) }) });
const addDevices = (count, prefix) =>
  fill(edge, 'Hub', 'devices', count, `printf('dev_${prefix}%015x', i), '${prefix}' || i, '', '', NULL`);

beforeAll(async () => {
  sandbox = await createSandbox({ herdr: false });
  edge = await startClockedEdge(sandbox);
  [app, device] = await Promise.all([connectTo(edge), simulateDevice(edge, 'only')]);
  await edge.ask('device.default', { device: 'only' });
});
afterEach(() => edge.checkMemory());
afterAll(() => sandbox?.dispose());

async function whileDown(change) {
  edge.checkMemory();
  expect(await edge.kill()).toMatch(NOTHING_LOGGED);
  const result = change();
  await edge.start();
  return result;
}

const post = (path, body, headers) => fetch(`${edge.url}${path}`, { method: 'POST', body, headers });
const register = () =>
  post('/oauth/register', JSON.stringify({ redirect_uris: [CALLBACK] }), { 'content-type': 'application/json' });

tryLimit('edgeReceipts', 'a full table keeps every receipt, and past that the oldest go', async (limit) => {
  const addReceipts = (count, kind) => {
    const values = `'${app.saved.connector.id}', '${kind}' || i, 'er_${kind}' || i, 'app', 1, 'delivered', 'r', NULL`;
    fill(edge, 'Device', 'receipts', count, `${values}, ${edge.now()}`);
  };
  const areKept = (...ids) => Promise.all(ids.map(async (id) => (await app.call('clankie.receipt.show', { id })).ok));
  async function change(idempotency_key) {
    const link = connect();
    await link.is('connected');
    await app.use('exec', { idempotency_key });
    link.stop();
  }
  await app.use('devices');
  await whileDown(() => addReceipts(limit - 1, 'a'));
  await change('last');
  // A repeat takes no second place.
  await change('last');
  expect(await areKept('er_a1')).toEqual([true]);
  await whileDown(() => addReceipts(98, 'b'));
  await change('over');
  expect(await areKept('er_a99', 'er_a100')).toEqual([false, true]);

  await whileDown(() => addReceipts(limit * 2 + 99, 'c'));
  await change('far');
  expect(await areKept('er_a100', `er_c${limit + 100}`, `er_c${limit + 101}`)).toEqual([false, false, true]);
});

tryLimit('edgeRequests', 'the oldest waiting requests and unapproved clients go, and no others', async (limit) => {
  const later = edge.now() + 600_000;
  const addRequests = (count, kind) =>
    fill(edge, 'Hub', 'requests', count, `'${kind}' || i, '${kind}' || i, '', '', '', ${later}, 'waiting', NULL`);
  const addClients = (count, kind) => fill(edge, 'Hub', 'kv', count, `'client:${kind}' || i, '{}', 'null', ${later}`);
  const areWaiting = (...codes) =>
    Promise.all(codes.map(async (code) => (await refusalOf(edge.ask('request.show', { code }))) === 'accepted'));
  const listClients = () => alter(edge, 'Hub', "SELECT key FROM kv WHERE key GLOB 'client:*' ORDER BY rowid");
  const open = () => openConsent(authorizeUrl(edge, app));
  const addBoth = async () => [await open(), await (await register()).json()];

  const approved = await open();
  const { id } = await edge.ask('request.approve', { code: approved.code });
  await whileDown(() => [addRequests(limit - 1, 'A'), addClients(limit - 1, 'A')]);
  // One that has been answered takes no place.
  await edge.ask('request.deny', { code: (await open()).code });
  await addBoth();
  expect([await areWaiting('A1'), (await edge.ask('status')).waiting_requests]).toEqual([[true], limit]);

  const full = await whileDown(() => [listClients(), addRequests(limit * FAR, 'B'), addClients(limit * FAR, 'B')][0]);
  expect(full).toHaveLength(limit + 1);
  const [page, client] = await addBoth();
  const firstKept = limit * (FAR - 1) + 2;
  expect(await areWaiting('A1', `B${firstKept - 1}`, `B${firstKept}`, page.code)).toEqual([false, false, true, true]);
  expect((await approved.finish()).searchParams.has('code')).toBe(true);
  const kept = [
    app.saved.clientInformation.client_id,
    ...times(limit - 1, (at) => `B${firstKept + at}`),
    client.client_id,
  ];
  expect(await whileDown(listClients)).toEqual(kept.map((each) => ({ key: `client:${each}` })));
  await edge.ask('connector.revoke', { connector: id });
});

tryLimit(
  'edgeAttemptsPerMinute',
  'a flood is refused for its minute, and locks out nobody who is in',
  async (limit) => {
    const { client_id } = app.saved.clientInformation;
    const refresh = (refresh_token) =>
      post('/oauth/token', new URLSearchParams({ grant_type: 'refresh_token', client_id, refresh_token }));
    const attempts = [
      [201, register],
      [200, () => fetch(authorizeUrl(edge, app))],
      [401, () => post('/v1/device.enrol', '{"code":"wrong","name":"x"}')],
      [400, () => refresh('wrong')],
    ];
    async function flood(count, send) {
      const counts = {};
      for (const response of await Promise.all(times(count, send))) {
        const text = await response.text();
        const outcome = response.status === 429 ? JSON.parse(text).error.code : response.status;
        counts[outcome] = (counts[outcome] ?? 0) + 1;
      }
      return counts;
    }
    await edge.skip(60_000);
    for (const [status, send] of attempts)
      expect(await flood(limit * 3, send)).toEqual({ [status]: limit, too_many_attempts: limit * 2 });
    await edge.ask('status');
    await app.use('devices');
    expect(await flood(1, () => refresh(app.saved.tokens.refresh_token))).toEqual({ 200: 1 });

    await edge.skip(59_000);
    for (const [, send] of attempts) expect(await flood(1, send)).toEqual({ too_many_attempts: 1 });
    await edge.skip(1000);
    for (const [status, send] of attempts) expect(await flood(1, send)).toEqual({ [status]: 1 });
  },
);

test('the last connector gets in, and the next is refused', async () => {
  await whileDown(() => {
    const record = "json_set((SELECT record FROM connectors LIMIT 1), '$.id', 'c' || i, '$.name', 'c' || i)";
    fill(edge, 'Hub', 'connectors', limits.clients - 2, `'c' || i, '', ${record}`);
    fill(edge, 'Hub', 'kv', limits.clients - 2, `'grant:c' || i || ':g', '{}', 'null', ${edge.now()}`);
  });
  const approve = async () => edge.ask('request.approve', { code: (await openConsent(authorizeUrl(edge, app))).code });
  expect([await refusalOf(approve()), await refusalOf(approve())]).toEqual(['accepted', 'limit_exceeded']);
});

tryLimit('edgeListedDevices', 'a command lists one page, and the pages have each device once', async (limit) => {
  await whileDown(() => addDevices(limit - 1, 'a'));
  const whole = await edge.owner.json(['edge', 'devices']);
  expect([whole.devices.length, whole.next_offset]).toEqual([limit, null]);

  await whileDown(() => addDevices(limit * (PAGES - 1), 'b'));
  const names = [];
  for (let offset = 0; offset !== null; ) {
    const { devices, next_offset } = await app.use('devices', { offset });
    expect(devices).toHaveLength(limit);
    names.push(...devices.map(({ name }) => name));
    offset = next_offset;
  }
  expect([names.length, new Set(names).size]).toEqual([limit * PAGES, limit * PAGES]);
  const { stdout, stderr } = await edge.owner.run(['edge', 'devices', '--offset', `${limit}`]);
  expect(stdout.split('\n').map((line) => line.split(' ')[0])).toEqual(['NAME', ...names.slice(limit, limit * 2)]);
  expect(stderr).toContain(`For more, add --offset ${limit * 2}.`);
  const past = await edge.owner.run(['edge', 'devices', '--offset', `${limit * PAGES}`]);
  expect(past.stdout).toBe('There are no more.');
});

tryLimit('edgeDevices', 'the last device gets in, and the next only when one is revoked', async (limit) => {
  const { devices } = await edge.ask('status');
  await whileDown(() => addDevices(limit - devices - 1, 'c'));
  await simulateDevice(edge, 'last');
  const { code } = await edge.ask('device.invite');
  const enrol = (name) => callEdge(edge, 'device.enrol', { code, name });
  const refusal = { code: 'limit_exceeded', message: `There are ${limit} devices.` };
  // Refusals are no wrong secrets, so they use up neither the code nor the minute's attempts.
  for (let at = 0; at < limits.edgeAttemptsPerMinute * 2; at++)
    await expect(enrol('more')).rejects.toMatchObject(refusal);
  await edge.ask('device.revoke', { device: 'last' });
  await enrol('more');
  expect((await edge.ask('status')).devices).toBe(limit);
  expect(await edge.ask('device.list', { offset: limit - 1 })).toMatchObject({
    devices: [{ name: 'only' }],
    next_offset: null,
  });

  await whileDown(() => addDevices(limit, 'd'));
  await expect(simulateDevice(edge, 'far')).rejects.toMatchObject(refusal);
  await connect().is('connected');
  await app.use('inspect');
});
