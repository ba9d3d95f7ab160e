import { execFileSync } from 'node:child_process';
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { GRANTS } from '../../../src/core/callers.ts';
import { Journal } from '../../../src/core/journal.ts';
import { Store } from '../../../src/core/store.ts';
import { Clients } from '../../../src/service/clients.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { createClock } from '../../../testkit/clock/index.ts';
import { createRepository } from '../../../testkit/repository.ts';
import { scratchFolder } from '../../../testkit/scratch.ts';
import { isWoken } from '../../../testkit/wakes.ts';
import { createWorld } from '../../../testkit/world.ts';

/** A webhook on loopback, or with `isSecure` a push service. `answer(request)` gives each status, and may wait. */
export async function startReceiver({ isSecure = false } = {}) {
  const receiver = {
    requests: [],
    answer: () => 201,
    taken: () => receiver.requests.filter(({ status }) => status < 300),
  };
  async function take(incoming, response) {
    const request = { path: incoming.url, headers: incoming.headers, body: await buffer(incoming) };
    receiver.requests.push(request);
    request.status = await receiver.answer(request);
    response.writeHead(request.status, { location: '/elsewhere' }).end(receiver.body);
  }
  const { certificate, ...tls } = isSecure ? makeCertificate() : {};
  const server = isSecure ? createSecureServer(tls, take) : createServer(take);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return Object.assign(receiver, { host, certificate, url: `${isSecure ? 'https' : 'http'}://${host}` });
}

export function makeCertificate() {
  const [key, certificate] = ['key.pem', 'certificate.pem'].map((name) => join(scratchFolder(), name));
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=push -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  return { certificate, key: readFileSync(key), cert: readFileSync(certificate) };
}

/** A browser's side of a subscription. It decrypts by RFC 8291, with no help from the library that encrypted. */
export function makeBrowser(endpoint) {
  const pair = createECDH('prime256v1');
  const [own, auth] = [pair.generateKeys(), randomBytes(16)];
  function decrypt(body) {
    const [salt, sender, sealed] = [
      body.subarray(0, 16),
      body.subarray(21, 21 + body[20]),
      body.subarray(21 + body[20]),
    ];
    const info = Buffer.concat([Buffer.from('WebPush: info\0'), own, sender]);
    const material = hkdfSync('sha256', pair.computeSecret(sender), auth, info, 32);
    const derive = (name, bytes) =>
      Buffer.from(hkdfSync('sha256', material, salt, `Content-Encoding: ${name}\0`, bytes));
    const cipher = createDecipheriv('aes-128-gcm', derive('aes128gcm', 16), derive('nonce', 12));
    cipher.setAuthTag(sealed.subarray(-16));
    const padded = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
    return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)).toString());
  }
  return {
    decrypt,
    subscription: { endpoint, keys: { p256dh: own.toString('base64url'), auth: auth.toString('base64url') } },
  };
}

/** The claims of a push's VAPID token, if this key signed it. */
export function readVapid({ headers }, publicKey) {
  const [, signed, claims, signature] = /^vapid t=([\w-]+\.([\w-]+))\.([\w-]+)/.exec(headers.authorization);
  const point = Buffer.from(publicKey, 'base64url');
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString('base64url'));
  const key = createPublicKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', x, y } });
  const isSigned = verify(
    'sha256',
    Buffer.from(signed),
    { key, dsaEncoding: 'ieee-p1363' },
    Buffer.from(signature, 'base64url'),
  );
  return isSigned && JSON.parse(Buffer.from(claims, 'base64url').toString());
}

/** Makes a client before the service starts, and gives a function that calls as it over HTTP. */
export function addClient({ places, client }, name, kind) {
  mkdirSync(places.state, { recursive: true });
  const store = new Store(places.store);
  const { token } = store.transaction(() => new Clients(store, new Journal(store)).add(name, kind, GRANTS));
  store.close();
  const post = async (operation, input = {}) => {
    const { url } = await client.call('status', {});
    const headers = { authorization: `Bearer ${token}` };
    return fetch(`${url}/v1/${operation}`, { method: 'POST', headers, body: JSON.stringify(input) });
  };
  return Object.assign(async (operation, input) => (await post(operation, input)).json(), { post });
}

/** A service on a test's clock, with a webhook, and a cheap cause of alerts: tasks that fail before they start. */
export async function createAlarm({ env, settings } = {}) {
  const [clock, hook] = await Promise.all([createClock(), startReceiver()]);
  const world = await createWorld({
    start: false,
    env: { ...clock.env, ...env },
    settings: { 'tasks.agent': 'sh', ...settings },
  });
  const { clankie, sandbox, model } = world;
  const repo = createRepository(join(sandbox.home, 'shop')).path;
  const page = addClient(clankie, 'phone', 'page');
  new Secrets(clankie.places).write('webhook', { url: hook.url });
  await clankie.start();
  const call = (name, input = {}) => clankie.client.call(name, input);
  /** Adds a task and cancels it before it starts. Whatever is to come after it fails. */
  async function addCancelled(meanwhile) {
    await call('pause');
    const { id } = await call('task.add', { brief: 'Never', repo });
    await meanwhile?.(id);
    await call('task.cancel', { id });
    await call('unpause');
    return id;
  }
  const cancelled = await addCancelled();
  return {
    ...world,
    clock,
    hook,
    page,
    call,
    async failTask(title) {
      const { id } = await call('task.add', { brief: title, repo, after: [cancelled] });
      await call('task.wait', { id });
    },
    /** The task is the captain's, and `reply` is its model's answer when the failure wakes it. */
    failCaptainsTask: (title, reply) =>
      addCancelled((id) => {
        const adding = { tools: [{ name: 'task_add', args: { brief: title, repo, after: [id] } }] };
        model.script = (request) => (isWoken(request) ? reply : request.lastRole === 'tool' ? 'Added.' : adding);
        return call('ask', { text: 'Add a task.' });
      }),
    countWaiting: async () => (await call('alerts.status')).waiting,
    /** The titles that the webhook has been sent. A test alert goes first, to flush out any that is on its way. */
    async listTitles() {
      await call('alerts.test');
      return hook.requests.filter((request) => !isTest(request)).map(({ headers }) => headers['x-title']);
    },
  };
}

export const isTest = ({ headers }) => headers['x-title'] === 'Clankie';
