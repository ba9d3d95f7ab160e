import { expect } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { addClient, createAlarm, makeBrowser, startReceiver } from './support.ts';

// RFC 8291: a push service need take no more.
const PUSH_BYTES = 4096;

async function createPushAlarm(settings = {}) {
  const service = await startReceiver({ isSecure: true });
  const alarm = await createAlarm({
    env: { NODE_EXTRA_CA_CERTS: service.certificate },
    settings: { 'alerts.pushHosts': [service.host], ...settings },
  });
  async function subscribe(client, path) {
    const browser = makeBrowser(service.url + path);
    expect(await client('push.subscribe', browser.subscription)).toEqual({ subscribed: true });
    return browser;
  }
  return { ...alarm, service, subscribe };
}

tryLimit('pushSubscriptions', "a client's newest are kept, and no other client's go", async (limit) => {
  const { clankie, service, page, call, subscribe } = await createPushAlarm();
  const paths = times(limit * FAR, (at) => `/${at}`);
  async function listReached() {
    await call('alerts.test');
    return new Set(service.requests.splice(0).map(({ path }) => path));
  }
  await subscribe(addClient(clankie, 'tablet', 'page'), '/tablet');
  for (const path of paths.slice(0, limit)) await subscribe(page, path);
  expect(await listReached()).toEqual(new Set(['/tablet', ...paths.slice(0, limit)]));
  for (const path of paths.slice(limit)) await subscribe(page, path);
  expect(await listReached()).toEqual(new Set(['/tablet', ...paths.slice(-limit)]));
});

tryLimit(
  'alertCharacters',
  'a text of that length is whole, a longer one is cut, and both fit a push',
  async (limit) => {
    const { hook, service, page, failCaptainsTask, subscribe } = await createPushAlarm();
    const browser = await subscribe(page, '/phone');
    for (const [reply, body] of [
      ['語'.repeat(limit), '語'.repeat(limit)],
      ['語'.repeat(limit * FAR), `${'語'.repeat(limit - 1)}…`],
      ['😀'.repeat(limit * FAR), `${'😀'.repeat(limit / 2 - 1)}…`],
    ]) {
      await failCaptainsTask('語'.repeat(200), reply);
      await expect.poll(() => [hook.requests.length, service.requests.length]).toEqual([1, 1]);
      const push = service.requests.pop();
      expect([String(hook.requests.pop().body), browser.decrypt(push.body).body]).toEqual([body, body]);
      expect(push.body.length).toBeLessThanOrEqual(PUSH_BYTES);
      expect(push.headers.ttl).toBe(String(limits.alertHours * 3600));
    }
  },
);

tryLimit('queuedAlerts', 'that many wait, and then the oldest go, but not a decision', async (limit) => {
  const alarm = await createPushAlarm({ 'alerts.afterSeconds': 0 });
  const { clankie, herdr, clock, page, call, failTask, countWaiting, subscribe } = alarm;
  // An alert waits once for each channel, so with many channels a few events fill the queue.
  const channels = 100;
  const fitting = limit / channels;
  const tablets = times(channels / limits.pushSubscriptions, (at) => `tablet-${at}`);
  const clients = tablets.map((name) => addClient(clankie, name, 'token'));
  for (let at = 1; at < channels; at++) await subscribe(clients[at % clients.length], `/${at}`);
  await clock.hold();
  const stayInFront = () => page('presence', { in_front: true });
  await stayInFront();
  await herdr.addFake({ name: 'asker', status: 'blocked' });
  // The census looks only when the clock moves.
  await expect.poll(() => clock.skip(2000).then(stayInFront).then(countWaiting)).toBe(channels);

  const titles = times(fitting * 3, (at) => `Task ${at}`);
  for (const title of titles.slice(0, fitting - 1)) await failTask(title);
  expect(await countWaiting()).toBe(limit);
  for (const title of titles.slice(fitting - 1)) await failTask(title);
  expect(await countWaiting()).toBe(limit);

  for (const client of tablets) await call('client.revoke', { client });
  await page('presence', { in_front: false });
  await expect.poll(countWaiting).toBe(0);
  const kept = titles.slice(1 - fitting).map((title) => `Failed: ${title}`);
  expect(await alarm.listTitles()).toEqual(['asker needs you', ...kept]);
});
