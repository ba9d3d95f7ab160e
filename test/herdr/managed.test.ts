import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { call } from '../../testkit/herdr/socket.ts';
import { callingTool, createWorld } from '../../testkit/world.ts';

const terminalsAt = async (socket) => (await call(socket, 'pane.list', {})).panes.map(({ terminal_id }) => terminal_id);

test('with no session at all it runs its own, which outlives a restart, a crash and a stop', async () => {
  const env = { HERDR_PANE_ID: 'w9:p9', CLAUDECODE: '1', OPENAI_API_KEY: 'secret' };
  const { clankie, sandbox } = await createWorld({ session: null, env });
  expect(clankie.readSettings().herdr).toEqual({ session: 'clankie', runtime: 'managed' });
  const { socket } = (await clankie.status()).herdr.active;
  expect((await call(socket, 'ping', {})).capabilities.detached_server_daemon).toBe(true);

  const { root_pane } = await call(socket, 'workspace.create', { cwd: sandbox.home });
  const seen = join(sandbox.home, 'seen');
  await call(socket, 'pane.send_input', {
    pane_id: root_pane.pane_id,
    text: 'env > part; mv part seen',
    keys: ['enter'],
  });
  await expect.poll(() => readFileSync(seen, 'utf8')).toContain(`HERDR_SOCKET_PATH=${socket}`);
  expect(readFileSync(seen, 'utf8')).not.toMatch(/w9:p9|CLAUDECODE|secret/);

  await clankie.json(['restart']);
  await clankie.kill();
  await clankie.start();
  await clankie.json(['stop']);
  // A server that had been restarted would have issued a new terminal id.
  expect(await terminalsAt(socket)).toEqual([root_pane.terminal_id]);
});

test('a managed server that has gone is started again', async () => {
  const { clankie, sandbox } = await createWorld({
    session: null,
    settings: { 'herdr.session': 'own', 'herdr.runtime': 'managed' },
  });
  await sandbox.runHerdr(['session', 'stop', 'own', '--json']);
  const reach = async () =>
    (await clankie.events()).map(({ type }) => type).filter((type) => type.startsWith('herdr.'));
  await expect.poll(reach).toEqual(['herdr.lost', 'herdr.reached']);
});

test("a server that cannot start is refused with herdr's own words", async () => {
  const { clankie, sandbox } = await createWorld({ session: null, start: false });
  const broken = join(sandbox.root, 'broken');
  writeFileSync(broken, `#!/bin/sh\n[ "$2" = server ] && { echo no ptys left >&2; exit 3; }\nexec herdr "$@"\n`, {
    mode: 0o755,
  });
  await clankie.json(['config', 'set', 'herdr.bin', broken]);
  expect(await clankie.failure(['start'])).toMatchObject({
    exit: 78,
    message: 'The server of herdr session "clankie" ended with exit code 3. no ptys left',
  });
  expect(clankie.readSettings().herdr.runtime).toBeUndefined();
});

test.each(['stop', 'kill -9'])("the captain's own commands end with the service, on %s", async (how) => {
  const script = callingTool('bash', { command: 'sleep 600 & echo $! > part; mv part pid; wait' });
  const { clankie, sandbox } = await createWorld({ script });
  await clankie.client.call('turn.start', { text: 'wait' });
  const readPid = () => Number(readFileSync(join(sandbox.home, 'pid'), 'utf8'));
  await expect.poll(readPid).toBeGreaterThan(1);
  await (how === 'stop' ? clankie.json(['stop']) : clankie.kill());
  const stateOf = async () => (await execa('ps', ['-o', 'stat=', '-p', String(readPid())], { reject: false })).stdout;
  await expect.poll(stateOf).toMatch(/^(Z.*)?$/);
});
