import { expect, test } from 'vitest';
import { explainRefusal, isRefusal } from '../../../src/integrations/alerts/refusals.ts';
import { createAlarm, makeBrowser, startReceiver } from './support.ts';

test('an alert that is refused is not tried again, and the owner is told why until one is taken', async () => {
  const service = await startReceiver({ isSecure: true });
  const { clankie, hook, page, failTask, countWaiting, call } = await createAlarm({
    env: { NODE_EXTRA_CA_CERTS: service.certificate },
    settings: { 'alerts.pushHosts': [service.host] },
  });
  await page('push.subscribe', makeBrowser(`${service.url}/send/abc`).subscription);
  Object.assign(hook, { answer: () => 413 });
  Object.assign(service, { answer: () => 403, body: '{"reason":"BadJwtToken"}' });
  await failTask('Refused');
  await expect
    .poll(async () => [hook.requests.length, service.requests.length, await countWaiting()])
    .toEqual([1, 1, 0]);

  await clankie.json(['restart']);
  const { stdout } = await clankie.run(['alerts']);
  expect(stdout).toMatch(/^webhook refused an alert at \S+: HTTP 413 (Payload|Content) Too Large$/m);
  expect(stdout).toMatch(/^push \(\S+\) refused an alert at \S+: HTTP 403 Forbidden: BadJwtToken$/m);
  expect((await clankie.run(['doctor'])).stdout).toMatch(/warn alerts +webhook refused the last alert: HTTP 413/);
  hook.answer = () => 200;
  await call('alerts.test');
  expect((await call('alerts.status')).refused).toMatchObject([{ channel: `push (${service.host})` }]);
});

test('only an answer that another try could change is tried again', () => {
  expect(
    [301, 308, 400, 401, 403, 404, 405, 410, 413, 414, 415, 422, 431].filter((status) => !isRefusal(status)),
  ).toEqual([]);
  expect([200, 302, 307, 408, 425, 429, 500, 502, 503].filter(isRefusal)).toEqual([]);
});

test.each([
  ['{"code":40301,"http":403,"error":"forbidden"}', ': forbidden'],
  ['the key is\nwrong', ': the key is wrong'],
  ['Cannot POST /my-topic', ''],
  ['tk_secret has expired', ''],
  ['<html>Forbidden</html>', ''],
])("the server's reason %j is shown as %j", async (body, shown) => {
  const post = { url: 'http://127.0.0.1/my-topic', headers: { authorization: 'Bearer tk_secret' } };
  expect(await explainRefusal(new Response(body, { status: 403 }), post)).toBe(`HTTP 403 Forbidden${shown}`);
});
