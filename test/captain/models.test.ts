import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createWorld } from '../../testkit/world.ts';

test("an owner's own server gets no key, a key from the environment, or the one from login", async () => {
  const { clankie, model } = await createWorld({ herdr: false, env: { OPENAI_API_KEY: 'for-openai' } });
  const sentKey = async (env = {}) => {
    await clankie.json(['restart'], { env });
    await clankie.ask('hi');
    return model.requests.at(-1).headers.authorization;
  };
  expect(await sentKey()).toBe('Bearer none');
  expect(await sentKey({ MOCK_API_KEY: 'from-env' })).toBe('Bearer from-env');
  expect(await clankie.json(['login'], { input: '!sk-stored$1\n' })).toMatchObject({
    provider: 'mock',
    kind: 'api_key',
  });
  expect(await sentKey({ MOCK_API_KEY: 'from-env' })).toBe('Bearer !sk-stored$1');
  model.script = ({ headers }) => ({ status: 401, message: `Wrong key: ${headers.authorization}` });
  expect(await clankie.failure(['ask', 'hi'])).toMatchObject({
    message: 'The model provider failed: 401: Wrong key: Bearer [key]',
    hint: expect.stringContaining('clankie login'),
  });
  model.script = undefined;

  const { state, settings, credentials } = clankie.places;
  const files = [settings, ...readdirSync(state, { recursive: true }).map((name) => join(state, name))];
  const holders = files.filter(
    (file) => statSync(file).isFile() && /sk-stored|from-env/.test(readFileSync(file, 'latin1')),
  );
  expect([holders, statSync(credentials).mode & 0o777]).toEqual([[credentials], 0o600]);
  // The same server under another address, and then under a vendor's name.
  for (const name of ['mock/m', 'openai/m']) {
    await clankie.json(['model', 'set', name, '--base-url', model.url.replace('127.0.0.1', 'localhost')]);
    expect(await sentKey()).toBe('Bearer none');
  }
  await clankie.json(['model', 'set', 'mock/m', '--base-url', model.url]);
  await clankie.json(['logout', 'mock']);
  expect(await sentKey()).toBe('Bearer none');
});

test("with no model, or no login for a vendor's, the error names the next step", async () => {
  const settings = { 'captain.model': undefined, 'captain.baseUrl': undefined };
  const { clankie } = await createWorld({ herdr: false, settings });
  expect(await clankie.failure(['ask', 'hi'])).toMatchObject({
    code: 'model_missing',
    hint: expect.stringContaining('clankie model set'),
  });

  const [name] = (await clankie.json(['model', 'list', 'anthropic'])).models;
  expect((await clankie.failure(['model', 'set', `${name}x`])).hint).toContain(name.split('/')[1]);
  expect((await clankie.json(['model', 'set', name])).warnings).toEqual([
    'Clankie has no key or login for anthropic. Run `clankie login anthropic`.',
  ]);
  await clankie.json(['restart']);
  expect((await clankie.failure(['ask', 'hi'])).code).toBe('login_needed');

  expect((await clankie.failure(['login', 'anthropic'], { input: '' })).code).toBe('login_failed');
  await clankie.json(['login', 'anthropic'], { input: 'dummy' });
  const { providers } = await clankie.json(['model', 'list']);
  expect(providers.filter(({ ready }) => ready).map(({ id }) => id)).toEqual(['anthropic']);
});

test("the captain reaches its model through the environment's proxy", async () => {
  const { clankie, model } = await createWorld({ herdr: false, start: false });
  const { port } = new URL(model.url);
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const onward = connect(port, '127.0.0.1');
    for (const end of [socket, onward]) end.on('error', () => {});
    socket.pipe(onward).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}`, NO_PROXY: '' };
  await clankie.json(['start'], { env });
  expect((await clankie.ask('hi')).reply).toBe('ok');
  expect(tunnels).toEqual([`127.0.0.1:${port}`]);
});
