import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commonBinFolders, findProgram } from '../../src/hosts/programs.ts';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { startHerdr } from '../../testkit/herdr/session.ts';
import { callingTool, censusesIn, createWorld } from '../../testkit/world.ts';

const insidePaneOf = (session, pane_id = 'w1:p1') => ({
  HERDR_ENV: '1',
  HERDR_SOCKET_PATH: session.socket,
  HERDR_SESSION: session.name,
  HERDR_PANE_ID: pane_id,
});

test('launched from a pane of A with settings that name B, it never touches A, nor falls back to it', async () => {
  const script = callingTool('bash', { command: 'env; herdr agent list' });
  const { sandbox, herdr: b, clankie } = await createWorld({ session: 'b', script, start: false });
  const a = await startHerdr(sandbox, 'default');
  await Promise.all([a.addFake({ name: 'in-a' }), b.addFake({ name: 'in-b' })]);
  const proxy = await interpose(a);
  const env = { ...insidePaneOf(a), CLAUDECODE: '1', TMUX: 'x', CLANKIE_API_KEY: 'secret', OPENAI_API_KEY: 'secret' };

  await clankie.json(['start'], { env });
  // Listing the sessions connects to each and sends nothing. After that, not even a connection.
  const connections = proxy.connections.length;
  const { reply } = await clankie.json(['ask', 'look'], { env });
  expect(reply.match(/^HERDR_.*/gm)).toEqual([`HERDR_SOCKET_PATH=${b.socket}`]);
  expect(reply).toContain('"name":"in-b"');
  expect(reply).not.toMatch(/in-a|secret|CLAUDECODE|TMUX/);

  await b.stop();
  await expect.poll(clankie.fleet).toMatchObject({ reachable: false, session: 'b' });
  expect(proxy.connections.length).toBe(connections);
  expect(await clankie.failure(['restart'], { env })).toMatchObject({ code: 'herdr_session_unavailable', exit: 78 });
  expect(proxy.requests).toEqual([]);
});

test('auto takes the configured session if it answers, and saves that', async () => {
  const { clankie, herdr } = await createWorld({
    settings: { 'herdr.session': undefined, 'herdr.runtime': undefined },
  });
  expect(clankie.readSettings().herdr).toEqual({ session: 'default', runtime: 'external' });
  expect(await clankie.status()).toMatchObject({
    restart_needed: false,
    herdr: {
      configured: { runtime: 'external' },
      active: { session: 'default', socket: herdr.socket },
      reachable: true,
    },
  });
});

test('auto does not choose among sessions that exist, not even from inside one', async () => {
  const { sandbox, clankie } = await createWorld({ session: null, start: false });
  const work = await startHerdr(sandbox, 'work');
  const before = readFileSync(clankie.places.settings, 'utf8');
  expect(await clankie.failure(['start'], { env: insidePaneOf(work) })).toMatchObject({
    code: 'herdr_session_unchosen',
    exit: 78,
    message:
      'Say which herdr session Clankie should lead: "default" does not exist. herdr\'s sessions: work (running).',
  });
  expect(readFileSync(clankie.places.settings, 'utf8')).toBe(before);
});

test('a default session that is saved but stopped is a fleet too', async () => {
  const { herdr, clankie } = await createWorld({ start: false, settings: { 'herdr.runtime': 'auto' } });
  await herdr.addShell();
  await herdr.stop();
  expect(await clankie.failure(['serve'])).toMatchObject({
    code: 'herdr_session_unchosen',
    exit: 78,
    sessions: [{ name: 'default', running: false }],
  });
});

test('a refusal names the sessions and each way out, status repeats it, and a writer gets out of it', async () => {
  const { clankie } = await createWorld({ session: 'work', start: false, settings: { 'herdr.session': 'gone' } });
  const { exitCode, stderr } = await clankie.run(['start']);
  expect([exitCode, ...stderr.split('\n')]).toEqual([
    78,
    'The herdr session "gone" does not exist. herdr\'s sessions: work (running).',
    'Do one of these, then run `clankie start`:',
    '  lead another session:    clankie herdr set --session NAME',
    '  start this one:          herdr --session gone',
    '  let Clankie run its own: clankie herdr set --session clankie --runtime managed',
  ]);
  expect(await clankie.status()).toMatchObject({ running: false, reason: { code: 'herdr_session_unavailable' } });
  expect((await clankie.failure(['fleet'])).message).toContain('"gone" does not exist');

  await clankie.json(['herdr', 'set', '--session', 'work']);
  expect((await clankie.status()).reason.message).toBe('The settings have changed since its last try.');
  expect(await clankie.json(['restart', 'captain'])).toMatchObject({
    running: true,
    herdr: { active: { session: 'work' } },
  });
});

test('a frozen server is refused at start-up, and shows as unreachable later', async () => {
  const { clankie, herdr } = await createWorld();
  process.kill(herdr.pid, 'SIGSTOP');
  await expect
    .poll(async () => (await clankie.fleet()).reason?.message)
    .toBe('Cannot reach herdr: it did not answer within 3 s.');
  expect((await clankie.failure(['restart'])).message).toContain('The herdr session "default" does not answer.');
});

test('when herdr goes away the service stays up and says so, and takes the session up again when it is back', async () => {
  const { clankie, herdr, model } = await createWorld();
  await herdr.addFake({ name: 'before' });
  await expect.poll(async () => (await clankie.fleet()).agents[0]?.name).toBe('before');
  const { pid } = await clankie.status();

  await herdr.stop('SIGKILL');
  await expect.poll(clankie.fleet).toMatchObject({ reachable: false, stale: true, agents: [{ name: 'before' }] });
  await expect
    .poll(async () => (await clankie.run(['fleet'])).stdout)
    .toMatch(/^Cannot reach herdr: its server is not running\.\n.*\n\nAs last seen/);
  expect((await clankie.failure(['peek', 'before'])).code).toBe('herdr_unreachable');
  await clankie.ask('anyone?');
  expect(JSON.stringify(model.requests[0].body)).not.toMatch(/herdr|census/i);

  await herdr.start();
  await herdr.addFake({ name: 'after' });
  await expect.poll(clankie.fleet).toMatchObject({ reachable: true, stale: false, agents: [{ name: 'after' }] });
  await clankie.ask('and now?');
  expect(censusesIn(model.requests[1])[0]).toContain('after');
  expect((await clankie.status()).pid).toBe(pid);
  const reach = (await clankie.events()).filter(({ type }) => type.startsWith('herdr.'));
  expect(reach.map(({ type }) => type)).toEqual(['herdr.lost', 'herdr.reached']);
});

test("under a service's bare PATH it finds herdr in a home with a space", async () => {
  const { clankie, sandbox } = await createWorld({
    homeName: 'a b',
    start: false,
    script: callingTool('bash', { command: 'command -v herdr' }),
  });
  const installed = join(sandbox.home, '.local/bin/herdr');
  mkdirSync(join(sandbox.home, '.local/bin'), { recursive: true });
  renameSync(sandbox.herdr.path, installed);
  expect((await clankie.json(['start'], { env: { PATH: '/usr/bin:/bin' } })).herdr.reachable).toBe(true);
  expect(existsSync((await clankie.ask('where?')).reply.trim())).toBe(true);
});

test('with no herdr it starts scrubbed, says that there is no fleet, and saves nothing', async ({ skip }) => {
  skip(
    Boolean(findProgram('herdr', { PATH: '/usr/bin:/bin' }, commonBinFolders('/nowhere'))),
    'herdr is installed system-wide',
  );
  const env = { HERDR_SOCKET_PATH: '/stale.sock', HERDR_PANE_ID: 'w1:p1' };
  const { clankie, model } = await createWorld({ herdr: false, env, script: callingTool('bash', { command: 'env' }) });
  expect((await clankie.status()).herdr).toMatchObject({
    active: null,
    reachable: false,
    reason: { code: 'herdr_missing' },
  });
  expect((await clankie.run(['fleet'])).stdout).toBe(
    'herdr is not installed, so there is no fleet.\nRun `clankie herdr install`, then `clankie restart captain`.',
  );
  expect((await clankie.ask('look')).reply).not.toContain('HERDR_');
  expect(JSON.stringify(model.requests[0].body)).not.toMatch(/herdr|census/i);
  expect(clankie.readSettings().herdr).toBeUndefined();
});
