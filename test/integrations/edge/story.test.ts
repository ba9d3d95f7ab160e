import { createHmac } from 'node:crypto';
import { existsSync, globSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { WebClient } from '../../../src/client/web-client.ts';
import { readEdgeStatus } from '../../../src/control/edge/status.ts';
import { callHerdrOnDevice } from '../../../src/integrations/edge/client.ts';
import { readLinkStatus } from '../../../src/integrations/link/state.ts';
import { tools } from '../../../src/integrations/mcp/contract.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { addEdgeRelay, CALLBACK, connectTo, enrolDevice, startEdge, untilLink } from '../../../testkit/edge.ts';
import { makeProject } from '../../../testkit/mcp.ts';
import { until } from '../../../testkit/until.ts';
import { createWorld } from '../../../testkit/world.ts';
import { follow, inspect, missing, press, see, startBrowser } from '../../web/support.ts';

// One Edge and two computers, each with its own herdr, service and link. The tests run in order.
const endings = [];
let [edge, wire, desk, laptop, app] = [];

async function makeComputer(name) {
  const world = await createWorld({ onEnd: (end) => endings.push(end) });
  const root = await makeProject(world.sandbox, 'app', { 'note.txt': 'one\n' });
  const agent = await world.herdr.addFake({ name: `${name}-agent`, kind: 'amp', cwd: root });
  return { ...world, root, agent, read: (file) => readFileSync(join(root, file), 'utf8') };
}

beforeAll(async () => {
  [desk, laptop] = await Promise.all(['desk', 'laptop'].map(makeComputer));
  edge = await startEdge(desk.sandbox, desk.clankie);
  wire = await addEdgeRelay(edge);
  laptop.device = await enrolDevice(edge, laptop.clankie, 'laptop', wire.url);
  app = await connectTo(edge);
});
afterAll(async () => {
  for (const world of [desk, laptop]) await world?.clankie.run(['edge', 'link', 'stop']);
  await Promise.all(endings.map((end) => end()));
});

const codeOf = async (tool, input) => (await app.attempt(tool, input)).error?.code;
const append = (word, more) => ({
  device: 'laptop',
  project_root: laptop.root,
  command: `echo ${word} >> log`,
  ...more,
});
const count = (word) =>
  laptop
    .read('log')
    .split('\n')
    .filter((line) => line === word).length;
const showReceipt = async (id) => (await app.call('clankie.receipt.show', { id })).result;
const untilOffline = () =>
  expect.poll(async () => (await app.use('devices')).devices.at(-1).connection).toBe('offline');

test('the tools are the 18, each with a device, and herdr_devices', async () => {
  const listed = (await app.client.listTools()).tools;
  expect(listed.map(({ name }) => name)).toEqual([...tools.map(({ name }) => name), 'herdr_devices']);
  for (const [at, tool] of tools.entries()) {
    const { device, ...properties } = listed[at].inputSchema.properties;
    expect(device.type).toBe('string');
    expect({ ...listed[at], inputSchema: { ...listed[at].inputSchema, properties } }).toEqual(tool);
  }
  expect(JSON.stringify(listed)).not.toMatch(/propertyNames|exclusiveM|additionalProperties|anyOf|oneOf|\$ref/);
});

test('the only device needs no naming, and of two neither is guessed', async () => {
  expect(await app.use('inspect')).toMatchObject({ device_name: 'laptop', device_id: laptop.device.device_id });
  expect(existsSync(desk.clankie.places.linkLock)).toBe(false);
  desk.device = await desk.clankie.json(['edge', 'enrol', '--name', 'desk']);
  expect(desk.device.link).toMatchObject({ running: true, state: 'connected' });
  expect((await app.attempt('inspect')).error).toMatchObject({
    code: 'device_ambiguous',
    candidates: ['desk', 'laptop'],
  });
  expect(await codeOf('inspect', { device: 'phone' })).toBe('device_not_found');
  expect((await app.use('devices')).devices).toMatchObject([
    { name: 'desk', connection: 'online' },
    { name: 'laptop', connection: 'online' },
  ]);
});

test('with w1:p1 on both, an edit, a job and a prompt each reach the right one', async () => {
  const agentOn = (device) => until('the agent', async () => (await app.use('inspect', { device })).agents[0]);
  const [onDesk, onLaptop] = [await agentOn('desk'), await agentOn('laptop')];
  expect([onDesk.pane_id, onLaptop.pane_id]).toEqual(['w1:p1', 'w1:p1']);
  expect(onLaptop.ref).toMatch(/^herdr_ref_/);
  await desk.clankie.json(['edge', 'default', 'desk']);

  // What a file says of a reference routes nothing.
  const edit = { device: 'laptop', path: join(laptop.root, 'note.txt'), old_string: 'one', new_string: onDesk.ref };
  await app.use('fs_edit', edit);
  expect([laptop.read('note.txt'), desk.read('note.txt')]).toEqual([`${onDesk.ref}\n`, 'one\n']);

  const job = await app.use('exec_start', { device: 'laptop', root: laptop.root, command: 'echo "$HOME"' });
  await expect
    .poll(() => app.use('exec_read', { session_id: job.ref }))
    .toMatchObject({ exit_code: 0, text: `${laptop.sandbox.home}\n` });

  expect(await codeOf('prompt', { device: 'desk', target: onLaptop.ref, text: 'no' })).toBe('device_ref_conflict');
  const mixed = await app.call('pane.swap', { source_pane_id: onDesk.ref, target_pane_id: onLaptop.ref });
  expect(mixed.error.code).toBe('device_ref_conflict');
  await app.use('prompt', { target: onLaptop.ref, text: 'for the laptop' });
  await app.use('prompt', { target: 'w1:p1', text: 'for the default' });
  await expect
    .poll(() => [laptop.agent.submissions(), desk.agent.submissions()])
    .toEqual([['for the laptop'], ['for the default']]);
});

test('a connector calls as itself, with its own grants and keys, and administers nothing', async () => {
  const reader = await connectTo(edge, { sdk: 'v1', grants: ['read'] });
  expect((await reader.use('inspect', { device: 'laptop' })).workstation_info.grants).toEqual(['read']);
  expect((await reader.attempt('exec', append('reader'))).error.code).toBe('forbidden');
  const { receipt_id } = await app.use('exec', append('own'));
  const { id, name } = app.saved.connector;
  expect((await laptop.clankie.client.call('receipt.show', { id: receipt_id })).caller).toBe(`connector:${name}:${id}`);
  for (const [method, params] of Object.entries({
    'edge.connectors': {},
    'edge.approve': { code: 'x' },
    'client.list': {},
  })) {
    expect((await app.call(`clankie.${method}`, params)).error.code).toBe('forbidden');
  }
});

test('in Chromium, the consent page shows a code, the phone approves it, and the page goes on by itself', async ({
  skip,
}) => {
  skip(Boolean(missing), `${missing}`);
  const NAME = 'Chat <img src=x onerror=alert(1)>';
  const { clankie } = desk;
  const { context, page: phone, faults } = await startBrowser(desk.sandbox);
  const grants = ['read', 'files', 'approve'];
  await phone.goto((await clankie.client.call('client.pair', { grants })).url);
  await follow(phone, 'Alerts and this client');
  await follow(phone, 'Connectors');

  async function consent(address) {
    const page = await context.newPage();
    await page.goto(address.href);
    await see(page, `“${NAME}” asks to use your computers`);
    await see(page, 'app.example');
    await inspect(page, 'consent');
    const code = await page.locator('#code').textContent();

    // A token is a model's, and a page can give only what it has.
    const { url } = await clankie.client.call('status', {});
    for (const [kind, given] of [
      ['token', ['read']],
      ['page', ['shell']],
    ]) {
      const { token } = await clankie.client.call('client.add', { name: kind, kind, grants });
      const approving = new WebClient(url, () => token).call('edge.approve', { code, grants: given });
      await expect(approving).rejects.toMatchObject({ code: 'forbidden' });
    }

    await phone.bringToFront();
    await phone.getByRole('textbox').fill('0000-0000');
    await press(phone, 'Find');
    await see(phone, 'No request is waiting with this code.');
    await phone.getByRole('textbox').fill(code);
    await press(phone, 'Find');
    await phone.getByLabel('Read and edit projects').check();
    expect(await phone.getByLabel('Run anything as you').count()).toBe(0);
    await inspect(phone, 'connector-request');
    const sentOn = page.waitForRequest((request) => request.url().startsWith(CALLBACK));
    await press(phone, 'Approve');
    return new URL((await sentOn).url());
  }
  const chat = await connectTo(edge, { name: NAME, consent });
  expect((await chat.use('inspect', { device: 'laptop' })).workstation_info.grants).toEqual(['read', 'files']);

  await phone.locator('.card', { hasText: 'chat-img' }).getByRole('button', { name: 'Disconnect' }).click();
  await see(phone, 'Disconnected');
  await expect(chat.attempt('devices')).rejects.toThrow();
  expect(faults).toEqual([]);
  await context.close();
});

test('the owner can ask herdr on a named device, and by default only to read', async () => {
  const { result, name } = await callHerdrOnDevice(edge.secrets, 'laptop', 'pane.get', { pane_id: 'w1:p1' });
  expect([name, result.pane.terminal_id]).toEqual(['laptop', laptop.agent.terminal_id]);
  await expect(callHerdrOnDevice(edge.secrets, 'laptop', 'pane.close', { pane_id: 'w1:p1' })).rejects.toMatchObject({
    code: 'forbidden',
  });
});

test('a change whose answer is lost is unknown, then settled with its result, and its retry runs once', async () => {
  wire.drops = 'up';
  const calling = app.attempt('exec', append('lost', { idempotency_key: 'lost' }));
  await until('the command to run', () => count('lost') > 0);
  wire.isDown = true;
  wire.cut();
  const { error, delivery_state, receipt_id } = await calling;
  expect([error.code, delivery_state]).toEqual(['delivery_unknown', 'delivery_unknown']);

  // The default device is online, and takes none of these.
  const [retry, fresh] = await Promise.all(
    ['lost', 'never'].map((key) => app.attempt('exec', append(key, { idempotency_key: key }))),
  );
  expect(retry).toMatchObject({ delivery_state: 'delivery_unknown', receipt_id });
  expect(fresh).toMatchObject({ error: { code: 'device_offline' }, delivery_state: 'not_delivered' });

  wire.isDown = false;
  await expect
    .poll(() => showReceipt(receipt_id))
    .toMatchObject({ delivery_state: 'delivered', late_result: { ok: true, exit_code: 0 } });
  expect(await app.use('exec', append('lost', { idempotency_key: 'lost' }))).toMatchObject({ idempotent_replay: true });
  expect([count('lost'), count('never'), existsSync(join(desk.root, 'log'))]).toEqual([1, 0, false]);
});

test('a change that is lost on its way is settled as not delivered, and is not sent again', async () => {
  Object.assign(wire, { drops: 'down', dropped: 0 });
  const calling = app.attempt('exec', append('unheard'));
  await until('the call to be lost', () => wire.dropped > 0);
  wire.cut();
  const { delivery_state, receipt_id } = await calling;
  expect(delivery_state).toBe('delivery_unknown');
  await expect.poll(() => showReceipt(receipt_id)).toMatchObject({ delivery_state: 'not_delivered' });
  expect(count('unheard')).toBe(0);
});

test('the link outlives the service, and holds a call until it is back', async () => {
  const { pid } = readLinkStatus(laptop.clankie.places);
  await laptop.clankie.kill();
  const held = app.use('exec', append('held'));
  await laptop.clankie.start();
  await held;
  expect([count('held'), readLinkStatus(laptop.clankie.places).pid]).toEqual([1, pid]);
});

test('a link that is killed is started again, and a second one leaves', async () => {
  const { pid } = readLinkStatus(laptop.clankie.places);
  process.kill(pid, 'SIGKILL');
  await until('another link', () => ![pid, null].includes(readLinkStatus(laptop.clankie.places).pid));
  await untilLink(laptop.clankie, 'connected');
  expect((await laptop.clankie.json(['edge', 'link', 'run'])).reason).toBe('The link is running already.');
  await app.use('inspect', { device: 'laptop' });
});

test("Linear's webhook goes through, and the service still checks it", async () => {
  const secret = 'lin_wh_0123456789abcdef';
  const { linear_url } = (await readEdgeStatus(laptop.clankie.places)).device;
  async function post(key, webhookTimestamp = Date.now()) {
    const body = ` ${JSON.stringify({ type: 'Issue', action: 'create', webhookTimestamp, data: { title: 'Café ☕' } })}\n`;
    const headers = { 'linear-signature': createHmac('sha256', key).update(body).digest('hex') };
    return (await fetch(linear_url, { method: 'POST', headers, body })).status;
  }
  expect(await post(secret)).toBe(404);
  new Secrets(laptop.clankie.places).write('linear', { secret });
  expect([await post('another'), await post(secret, 1000), await post(secret)]).toEqual([401, 401, 200]);
  expect((await laptop.clankie.client.call('inbox.list', {})).items).toMatchObject([{ title: 'Café ☕' }]);
});

test('after kill -9 the Edge has its grants, devices and receipts, and no secret on disk', async () => {
  await app.use('exec', append('before', { idempotency_key: 'before' }));
  await laptop.clankie.json(['edge', 'link', 'stop']);
  await untilOffline();
  await edge.kill();
  const files = globSync(join(desk.clankie.places.edge, '**')).filter((path) => statSync(path).isFile());
  const disk = files.map((path) => readFileSync(path, 'latin1')).join();
  expect(disk).toContain(laptop.device.device_id);
  const { access_token, refresh_token } = app.saved.tokens;
  const secrets = [
    access_token,
    refresh_token,
    edge.secrets.read('edge-owner').key,
    edge.secrets.read('edge-device').secret,
  ];
  expect(secrets.filter((secret) => disk.includes(secret.slice(-24)))).toEqual([]);
  const { checks } = JSON.parse((await desk.clankie.run(['doctor', '--json'])).stdout);
  expect(checks.filter(({ name }) => ['edge', 'link'].includes(name))).toMatchObject([
    { level: 'fail' },
    { level: 'fail' },
  ]);

  await edge.start();
  expect((await app.use('devices')).devices.map(({ last_seen_at }) => typeof last_seen_at)).toEqual([
    'string',
    'string',
  ]);
  const again = await app.attempt('exec', append('before', { idempotency_key: 'before' }));
  expect(again).toMatchObject({ error: { code: 'device_offline' }, delivery_state: 'delivered' });
  await laptop.clankie.json(['edge', 'link', 'start']);
  await app.use('exec', append('after'));
  expect(app.saved.tokens.access_token).toBe(access_token);
});

test('a renamed device keeps its references, and a revoked one is cut at once and not replaced', async () => {
  const { ref } = (await app.use('inspect', { device: 'laptop' })).panes[0];
  await desk.clankie.json(['edge', 'rename', 'laptop', 'travel']);
  expect(await app.call('pane.get', { pane_id: ref })).toMatchObject({ ok: true, device_name: 'travel' });
  await edge.ask('device.default', { device: 'travel' });

  await desk.clankie.json(['edge', 'revoke', 'travel']);
  expect((await app.call('pane.get', { pane_id: ref })).error.code).toBe('device_revoked');
  expect(await codeOf('inspect')).toBe('device_revoked');
  await until('the link to end', () => !readLinkStatus(laptop.clankie.places).running);
  expect(readLinkStatus(laptop.clankie.places).state).toBe('revoked');
  expect((await desk.clankie.json(['edge', 'devices'])).devices).toMatchObject([{ name: 'desk' }]);
});

test('disconnecting cuts a call that is open, and ends the tokens', async () => {
  await untilLink(desk.clankie, 'connected');
  const command = 'touch begun; while [ -e "$PWD/begun" ]; do sleep 0.2; done';
  const calling = app.attempt('exec', { device: 'desk', project_root: desk.root, command, timeout_ms: 60_000 });
  await until('the command to begin', () => existsSync(join(desk.root, 'begun')));
  await desk.clankie.json(['edge', 'disconnect', app.saved.connector.name]);
  expect((await calling).error.message).toContain('The owner has disconnected this connector.');
  await expect(app.client.listTools()).rejects.toThrow();

  expect(await desk.clankie.json(['edge', 'leave'])).toMatchObject({ revoked: true });
  expect(readLinkStatus(desk.clankie.places).running).toBe(false);
  expect(await edge.ask('status')).toMatchObject({ devices: 0, connectors: 1 });
});
