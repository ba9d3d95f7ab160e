import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readApi } from '../../src/herdr/schema.ts';
import { startHerdr } from '../../testkit/herdr/session.ts';
import { onEachHerdr } from './backends.ts';

const listSessions = async (sandbox, options) =>
  JSON.parse((await sandbox.runHerdr(['session', 'list', '--json'], options)).stdout).sessions;

onEachHerdr((test) => {
  test('prints its version', async ({ sandbox, expect }) => {
    expect((await sandbox.runHerdr(['--version'])).stdout).toBe('herdr 0.8.2');
  });

  test('prints the schema of its methods, with no server', async ({ sandbox, expect }) => {
    const { protocol, methods } = readApi((await sandbox.runHerdr(['api', 'schema', '--json'])).stdout);
    expect(protocol).toBe(20);
    expect(methods.get('pane.split')).toMatchObject({
      properties: { target_pane_id: {}, cwd: {} },
      required: ['direction'],
      additionalProperties: false,
    });
    expect(methods.get('pane.split').properties).not.toHaveProperty('pane_id');
    expect(Object.keys(methods.get('agent.wait').properties).sort()).toEqual(['target', 'timeout_ms', 'until']);
  });

  test('lists the default session before it has ever run, under XDG_CONFIG_HOME if set', async ({
    sandbox,
    expect,
  }) => {
    const folder = join(sandbox.home, '.config/herdr');
    expect(await listSessions(sandbox)).toEqual([
      { default: true, name: 'default', running: false, session_dir: folder, socket_path: join(folder, 'herdr.sock') },
    ]);
    const [moved] = await listSessions(sandbox, { env: { XDG_CONFIG_HOME: sandbox.root } });
    expect(moved.session_dir).toBe(join(sandbox.root, 'herdr'));
  });

  test('runs, stops and deletes a named session', async ({ sandbox, expect }) => {
    const session = await startHerdr(sandbox, 'fleet');
    expect((await listSessions(sandbox))[1]).toMatchObject({ running: true, socket_path: session.socket });
    expect(statSync(session.socket).mode & 0o777).toBe(0o600);
    expect((await sandbox.runHerdr(['--session', 'fleet', 'server'])).exitCode).toBe(1);
    const refused = await sandbox.runHerdr(['session', 'delete', 'fleet', '--json']);
    expect(JSON.parse(refused.stderr).error.code).toBe('session_delete_failed');

    const stopped = await sandbox.runHerdr(['session', 'stop', 'fleet', '--json']);
    expect(JSON.parse(stopped.stdout)).toMatchObject({ stopped: true, session: { name: 'fleet', running: false } });
    expect(await session.exited).toEqual({ code: 0, signal: null });
    await sandbox.runHerdr(['session', 'delete', 'fleet', '--json']);
    expect(await listSessions(sandbox)).toHaveLength(1);
  });

  test('prefers the session flag, then the socket variable, then the session variable', async ({ sandbox, expect }) => {
    const { socket } = await startHerdr(sandbox, 'up');
    const exitCode = async (flags, env) => (await sandbox.runHerdr([...flags, 'agent', 'list'], { env })).exitCode;
    expect(await exitCode([], { HERDR_SESSION: 'up' })).toBe(0);
    expect(await exitCode([], { HERDR_SESSION: 'down', HERDR_SOCKET_PATH: socket })).toBe(0);
    expect(await exitCode(['--session=down'], { HERDR_SOCKET_PATH: socket })).toBe(1);
    expect(await exitCode(['--session=a/b'], {})).toBe(2);
  });

  test('says on stderr that no server is running', async ({ sandbox, expect }) => {
    const { exitCode, stderr } = await sandbox.runHerdr(['agent', 'list']);
    expect(exitCode).toBe(1);
    expect(JSON.parse(stderr).error.code).toBe('server_not_running');
  });

  test('lists and prompts agents, and rejects --json there', async ({ sandbox, session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    const listed = JSON.parse((await sandbox.runHerdr(['agent', 'list'])).stdout);
    expect(listed.result.agents).toMatchObject([{ name: 'one' }]);
    expect((await sandbox.runHerdr(['agent', 'list', '--json'])).exitCode).toBe(2);
    await sandbox.runHerdr(['agent', 'prompt', 'one', 'hello']);
    await expect.poll(fake.submissions).toEqual(['hello']);
  });

  test('installs the pi integration only where pi has a home', async ({ sandbox, expect }) => {
    const status = async () => (await sandbox.runHerdr(['integration', 'status'])).stdout.split('\n')[0];
    const file = join(sandbox.home, '.pi/agent/extensions/herdr-agent-state.ts');
    expect((await sandbox.runHerdr(['integration', 'install', 'pi'])).exitCode).toBe(1);
    expect(await status()).toBe(`pi: not installed (${file})`);
    mkdirSync(join(sandbox.home, '.pi/agent'), { recursive: true });
    await sandbox.runHerdr(['integration', 'install', 'pi']);
    expect(await status()).toBe(`pi: current (v8) (${file})`);
  });

  test("gives a pane its own ids, over the caller's variables", async ({ sandbox, expect }) => {
    const session = await startHerdr(sandbox, 'fleet');
    const { root_pane } = await session.call('workspace.create', { env: { MINE: 'kept', HERDR_PANE_ID: 'lost' } });
    await session.run(root_pane, 'env > ~/env; echo finished-$?');
    await expect.poll(() => session.read(root_pane)).toContain('finished-0');
    expect(readFileSync(join(sandbox.home, 'env'), 'utf8').split('\n')).toEqual(
      expect.arrayContaining([
        'MINE=kept',
        'HERDR_ENV=1',
        'HERDR_SESSION=fleet',
        `HERDR_SOCKET_PATH=${session.socket}`,
        'HERDR_WORKSPACE_ID=w1',
        'HERDR_TAB_ID=w1:t1',
        'HERDR_PANE_ID=w1:p1',
        'COLORTERM=truecolor',
        expect.stringMatching(/^HERDR_BIN_PATH=\//),
      ]),
    );
  });
});
