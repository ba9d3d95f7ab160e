import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { migrations } from '../../src/core/migrations.ts';
import { Store } from '../../src/core/store.ts';
import { createWorld } from '../../testkit/world.ts';

test('however many start at once, a home has one service', async () => {
  const { clankie } = await createWorld({ start: false });
  const started = await Promise.all([1, 2, 3, 4].map(() => clankie.json(['start'])));
  expect(new Set(started.map(({ pid }) => pid)).size).toBe(1);
  expect(await clankie.failure(['serve'])).toMatchObject({ code: 'already_running', exit: 78 });
  expect(await clankie.json(['start'])).toMatchObject({ pid: started[0].pid, started: false });
  expect((await clankie.events()).filter(({ type }) => type === 'service.started')).toHaveLength(1);
});

test("nothing that a crash leaves stops the next start, and a stale pid is nobody's to signal", async () => {
  const { clankie, sandbox } = await createWorld();
  await clankie.kill();
  const bystander = execa('sleep', ['600'], { reject: false });
  sandbox.onDispose(() => void bystander.kill());
  writeFileSync(clankie.places.pid, `${bystander.pid}\n`);
  for (const lock of [clankie.places.lock, clankie.places.settingsLock, clankie.places.linkLock])
    writeFileSync(lock, 'Some text that is no database.\n'.repeat(10));
  await clankie.json(['config', 'set', 'captain.retries', '1']);

  expect(await clankie.status()).toMatchObject({
    running: false,
    pid: null,
    reason: { message: 'It crashed or was killed.' },
  });
  expect(await clankie.json(['stop'])).toEqual({ running: false, stopped: false });
  expect((await clankie.json(['start'])).running).toBe(true);
  expect(await clankie.json(['stop'])).toEqual({ running: false, stopped: true });
  expect((await clankie.status()).reason.message).toBe('It is stopped.');
  expect(process.kill(bystander.pid, 0)).toBe(true);
});

test('a launch that a closing terminal hangs up is made again', async () => {
  const { clankie, sandbox } = await createWorld({ start: false });
  const [hook, mark] = ['hook.cjs', 'once'].map((name) => join(sandbox.root, name));
  writeFileSync(mark, '');
  const hangUp = `require('fs').rmSync(${JSON.stringify(mark)}); process.kill(process.pid, 'SIGHUP');`;
  writeFileSync(hook, `if (process.argv.includes('serve')) try { ${hangUp} } catch {}`);
  expect(await clankie.json(['start'], { env: { NODE_OPTIONS: `--require ${hook}` } })).toMatchObject({
    running: true,
  });
  expect(existsSync(mark)).toBe(false);
});

test('serve stays in the foreground, and ends cleanly on SIGTERM', async () => {
  const { clankie } = await createWorld({ start: false });
  const serving = clankie.follow(['serve', '--json']);
  await expect.poll(serving.lines).toMatchObject([{ running: true, pid: serving.subprocess.pid }]);
  const logs = clankie.follow(['logs', '-f', '--json']);
  await expect.poll(logs.lines).toMatchObject([{ level: 30, msg: 'started' }]);
  serving.subprocess.kill('SIGTERM');
  expect(await serving.subprocess).toMatchObject({ exitCode: 0, stderr: '' });
  await expect.poll(() => logs.lines().map(({ msg }) => msg)).toEqual(['started', 'stopped']);
});

test('a home far too deep for a socket path works, and is private', async () => {
  const env = ({ root }) => ({ CLANKIE_HOME: join(root, 'deep folder '.repeat(15), 'é'.repeat(60)) });
  const { clankie } = await createWorld({ env });
  expect((await clankie.ask('hi')).reply).toBe('ok');
  const { state, socket, token, settings } = clankie.places;
  expect(settings).toBe(join(clankie.env.CLANKIE_HOME, 'settings.json'));
  expect([state, socket, token].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);
});

test('a taken port and a store from a newer Clankie are each refused with exit 78', async () => {
  const { clankie, sandbox } = await createWorld({ start: false });
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  sandbox.onDispose(() => taken.close());
  await clankie.json(['config', 'set', 'service.port', String(taken.address().port)]);
  expect(await clankie.failure(['start'])).toMatchObject({ code: 'port_unavailable', exit: 78 });

  new Store(clankie.places.store, [...migrations, 'CREATE TABLE future (x)']).close();
  const before = readFileSync(clankie.places.store);
  expect(await clankie.failure(['start'])).toMatchObject({ code: 'store_too_new', exit: 78 });
  expect((await clankie.status()).reason.code).toBe('store_too_new');
  expect(readFileSync(clankie.places.store).equals(before)).toBe(true);
});
