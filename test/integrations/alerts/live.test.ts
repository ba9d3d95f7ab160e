import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorld } from '../../../testkit/world.ts';
import { createCrew } from '../../delivery/support.ts';
import { addClient, makeBrowser, readVapid, startReceiver } from './support.ts';

const PUBLIC_URL = 'https://clankie.example.test';

test('with only background clients connected, a blocked agent is one alert a channel, through failures and a crash', async () => {
  const [hook, service] = await Promise.all([startReceiver(), startReceiver({ isSecure: true })]);
  const crew = await createCrew({
    start: false,
    env: { NODE_EXTRA_CA_CERTS: service.certificate },
    settings: { 'alerts.afterSeconds': 0, 'alerts.pushHosts': [service.host], 'service.publicUrl': PUBLIC_URL },
  });
  const { clankie, herdr, sandbox } = crew;
  const [page, tool] = [addClient(clankie, 'phone', 'page'), addClient(clankie, 'tool', 'token')];
  await clankie.json(['alerts', 'webhook', '--token'], { input: `${hook.url}/topic-9f3\ntk_secret\n` });
  const [pane] = await Promise.all([crew.add('one', { integration: false, approvals: 'silent' }), clankie.start()]);
  const browser = makeBrowser(`${service.url}/send/abc`);
  const { public_key } = await page('push.key');
  expect(await page('push.subscribe', browser.subscription)).toEqual({ subscribed: true });

  for (const each of [page, tool]) (await each.post('events', { follow: true })).text().catch(() => {});
  expect((await tool('presence', { in_front: true })).error.code).toBe('forbidden');
  hook.answer = () => 503;
  const provoke = async (name) => {
    await expect.poll(async () => (await crew.agent('one'))?.status).toMatch(/idle|done/);
    await herdr.call('pane.send_input', { pane_id: pane.pane_id, text: `[run touch ${name}]`, keys: ['enter'] });
    await expect.poll(async () => JSON.stringify(await crew.decisions())).toContain(`touch ${name}`);
    return crew.nextDecision();
  };
  const first = await provoke('first');
  const waiting = async () => (await clankie.client.call('alerts.status', {})).waiting;
  await expect
    .poll(async () => [hook.requests.length > 0, service.requests.length, await waiting()])
    .toEqual([true, 1, 1]);
  await clankie.kill();
  await clankie.start();
  hook.answer = () => 200;
  await expect.poll(waiting).toBe(0);

  const url = `/#/decisions/${first.id}`;
  const body = expect.stringContaining('touch first');
  expect(service.requests.map((each) => browser.decrypt(each.body))).toEqual([
    { title: 'one needs you', body, tag: first.id, url },
  ]);
  expect(readVapid(service.requests[0], public_key)).toMatchObject({ aud: service.url, sub: PUBLIC_URL });
  expect(await page('push.key')).toEqual({ public_key });
  expect(hook.taken()).toMatchObject([
    {
      path: '/topic-9f3',
      headers: {
        authorization: 'Bearer tk_secret',
        'x-title': 'one needs you',
        'x-priority': '4',
        'x-sequence-id': first.id,
        'x-click': PUBLIC_URL + url,
      },
    },
  ]);
  expect(hook.taken()[0].body.toString()).toEqual(body);

  // The owner answers in the pane, and the agent asks again. A tap on the old alert must not answer the new dialog.
  await crew.press(pane, 'enter');
  await expect.poll(() => existsSync(join(sandbox.home, 'first'))).toBe(true);
  const second = await provoke('second');
  expect((await page('answer', { id: first.id, choice: '1' })).error.code).toBe('decision_closed');
  await expect.poll(() => hook.taken().map(({ headers }) => headers['idempotency-key'])).toEqual([first.id, second.id]);
  expect(await crew.decisions()).toEqual([second]);
  expect(existsSync(join(sandbox.home, 'second'))).toBe(false);

  const { log, settings, secrets } = clankie.places;
  expect(readFileSync(log, 'utf8')).toContain('HTTP 503');
  expect(
    readFileSync(log, 'utf8') + readFileSync(settings, 'utf8') + JSON.stringify(await clankie.events()),
  ).not.toMatch(/topic-9f3|tk_secret|send\/abc/);
  expect(['webhook.json', 'vapid.json'].map((name) => statSync(join(secrets, name)).mode & 0o777)).toEqual([
    0o600, 0o600,
  ]);
});

test('a subscription must be usable and at a push service, and ends when it is gone or its client is', async () => {
  const [other, service] = await Promise.all([startReceiver(), startReceiver({ isSecure: true })]);
  const env = { NODE_EXTRA_CA_CERTS: service.certificate };
  const { clankie } = await createWorld({
    herdr: false,
    start: false,
    env,
    settings: { 'alerts.pushHosts': [service.host] },
  });
  const [phone, tablet] = ['phone', 'tablet'].map((name) => addClient(clankie, name, 'page'));
  await clankie.start();
  const at = (path) => makeBrowser(service.url + path).subscription;
  for (const bad of [
    { ...at('/a'), endpoint: `http://${service.host}/a` },
    { ...at('/a'), endpoint: `https://${other.host}/a` },
    { ...at('/a'), keys: { ...at('/a').keys, p256dh: 'A'.repeat(87) } },
    { ...at('/a'), keys: { ...at('/a').keys, auth: 'short' } },
  ]) {
    expect((await phone('push.subscribe', bad)).error.code).toBe('invalid_input');
  }
  await expect(clankie.client.call('alerts.test', {})).rejects.toThrow('Alerts have nowhere to go.');

  for (const path of ['/gone', '/moved', '/left']) await phone('push.subscribe', at(path));
  await tablet('push.subscribe', at('/tablet'));
  expect((await tablet('push.subscribe', at('/moved'))).error.code).toBe('forbidden');
  expect(await tablet('push.unsubscribe', { endpoint: at('/left').endpoint })).toEqual({ removed: false });
  expect(await phone('push.unsubscribe', { endpoint: at('/left').endpoint })).toEqual({ removed: true });
  service.answer = ({ path }) => ({ '/gone': 410, '/moved': 307 })[path] ?? 201;
  const tested = await clankie.run(['alerts', 'test', '--json']);
  expect(tested.exitCode).toBe(1);
  expect(
    JSON.parse(tested.stdout)
      .results.map(({ problem }) => problem)
      .sort(),
  ).toEqual(['HTTP 307', 'HTTP 410', null]);
  expect(
    service.requests
      .splice(0)
      .map(({ path }) => path)
      .sort(),
  ).toEqual(['/gone', '/moved', '/tablet']);

  await clankie.client.call('client.revoke', { client: 'tablet' });
  await clankie.client.call('alerts.test', {});
  expect(service.requests.map(({ path }) => path)).toEqual(['/moved']);

  const refused = await clankie.failure(['alerts', 'webhook'], { input: 'ntfy/my-topic' });
  expect(refused).toMatchObject({ code: 'invalid_input', message: expect.not.stringContaining('my-topic') });
  const asCaptain = { input: other.url, env: { CLANKIE_CAPTAIN_TURN: 't_1' } };
  expect((await clankie.failure(['alerts', 'webhook'], asCaptain)).code).toBe('forbidden');
  expect((await clankie.failure(['config', 'set', 'service.publicUrl', PUBLIC_URL], asCaptain)).code).toBe('forbidden');
});
