import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'plist';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readPid } from '../../src/control/status.ts';
import { findProgram } from '../../src/hosts/programs.ts';
import { launchd } from '../../src/hosts/supervisor/launchd.ts';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { addManager } from '../../testkit/supervisor/index.ts';
import { callingTool, createWorld } from '../../testkit/world.ts';

const AWKWARD = 'a b&<c>%h$HOME"é';
const isLinux = process.platform === 'linux';
const awkwardWorld = () =>
  createWorld({
    herdr: false,
    start: false,
    env: ({ root }) => ({
      CLANKIE_HOME: join(root, AWKWARD),
      OPENAI_API_KEY: 'secret',
      HERDR_PANE_ID: 'w1:p1',
      HTTPS_PROXY: 'http://127.0.0.1:3128',
      http_proxy: 'http://me:secret@127.0.0.1:3128',
    }),
  });

const storedIn = ({ places }) => [
  '/bin/sh',
  join(places.state, 'with-node.sh'),
  expect.stringMatching(/^\/.*\/node$/),
  LAUNCHER,
];

test('systemd-analyze accepts the unit, and reads an awkward home from it unchanged', async ({ skip }) => {
  skip(!findProgram('systemd-analyze', process.env), 'systemd-analyze is not installed');
  const { clankie, sandbox } = await awkwardWorld();
  const { text } = await clankie.json(['service', 'print', '--for', 'systemd']);
  const file = join(sandbox.root, 'clankie.service');
  const verify = (unit, env = {}) => {
    writeFileSync(file, unit);
    return execa('systemd-analyze', ['--user', 'verify', file], {
      all: true,
      reject: false,
      env: { XDG_RUNTIME_DIR: sandbox.root, ...env },
    });
  };
  const complaints = ({ all }) => all.split('\n').filter((line) => line.includes('clankie'));
  const verdict = await verify(text);
  expect([verdict.exitCode, complaints(verdict)]).toEqual([0, []]);
  expect(complaints(await verify(text.replace('Restart=', 'Restrat=')))).toHaveLength(1);
  const { all: understood } = await verify(text, { SYSTEMD_LOG_LEVEL: 'debug' });
  expect(understood).toContain(`Environment: CLANKIE_HOME=${clankie.env.CLANKIE_HOME}\n`);
  expect(understood).toContain('OOMPolicy: continue');
  expect(text).not.toMatch(/secret|HERDR_/);
});

test('the plist parses, with absolute paths and no secret', async () => {
  const { clankie } = await awkwardWorld();
  const { text, file } = await clankie.json(['service', 'print', '--for', 'launchd']);
  const plist = parse(text);
  expect(plist).toMatchObject({
    ProgramArguments: [...storedIn(clankie), 'serve'],
    EnvironmentVariables: {
      CLANKIE_HOME: clankie.env.CLANKIE_HOME,
      CLANKIE_SUPERVISOR: 'launchd',
      HTTPS_PROXY: 'http://127.0.0.1:3128',
    },
    KeepAlive: { SuccessfulExit: false },
    StandardErrorPath: clankie.places.crashLog,
  });
  expect(file).toBe(join(clankie.env.HOME, 'Library/LaunchAgents', `${plist.Label}.plist`));
  expect(text).not.toMatch(/secret|HERDR_/);
});

test('with a unit, start, stop and restart go through it, and it recovers from a crash or a refusal', async () => {
  const script = callingTool('bash', { command: 'clankie restart captain' });
  const { clankie, sandbox, herdr } = await createWorld({ homeName: 'a b', script });
  const calls = addManager(sandbox);
  const detached = await clankie.status();
  const comesBack = async (old) => {
    await expect.poll(async () => (await clankie.client.call('status', {})).pid).not.toBe(old);
    return (await clankie.status()).pid;
  };

  const { file, supervisor } = await clankie.json(['service', 'install']);
  expect(isAbsolute(file) && existsSync(file)).toBe(true);
  let pid = await comesBack(detached.pid);
  expect(await clankie.json(['restart'])).toMatchObject({ supervisor });
  pid = await comesBack(pid);
  await clankie.kill();
  pid = await comesBack(pid);
  await clankie.ask('restart yourself');
  await comesBack(pid);

  await herdr.stop();
  expect((await clankie.failure(['restart'])).exit).toBe(78);
  expect((await clankie.run(['status'])).stdout).toContain(`${supervisor} keeps trying to start it.`);
  await herdr.start();
  await expect.poll(clankie.status).toMatchObject({ running: true, supervisor, herdr: { reachable: true } });
  expect([...new Set(calls().filter((line) => line.startsWith('exit')))]).toEqual([
    'exit 0',
    'exit null',
    'exit 75',
    'exit 78',
  ]);

  expect((await clankie.json(['service', 'uninstall'])).removed).toBe(true);
  expect([existsSync(file), (await clankie.status()).running]).toEqual([false, false]);
});

test('under systemd, a managed herdr gets a scope of its own', async ({ skip }) => {
  skip(!isLinux, 'systemd is for Linux');
  const { clankie, sandbox } = await createWorld({ session: null, start: false });
  const calls = addManager(sandbox);
  expect((await clankie.json(['service', 'install'])).running).toBe(true);
  await clankie.json(['restart']);
  expect(calls().filter((line) => line.startsWith('systemd-run'))).toEqual([
    `systemd-run --user --scope --collect --quiet --property=Delegate=yes --description=herdr session clankie -- ${sandbox.herdr.path} --session=clankie server`,
  ]);
});

test('a manager that cannot be reached is reported, and does not trap the owner', async () => {
  const { clankie, sandbox } = await createWorld({ start: false });
  for (const name of ['systemctl', 'launchctl']) symlinkSync('/usr/bin/false', join(sandbox.bin, name));
  const { code, file } = await clankie.failure(['service', 'install']);
  expect([code, readFileSync(file, 'utf8').includes(LAUNCHER)]).toEqual(['supervisor_failed', true]);
  expect(await clankie.run(['start'])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('Going on without it.'),
  });
});

test("launchd's job is loaded to start, and unloaded to stop", async () => {
  const { clankie, sandbox } = await createWorld({ start: false });
  const calls = addManager(sandbox);
  const { text, file } = await clankie.json(['service', 'print', '--for', 'launchd']);
  mkdirSync(join(file, '..'), { recursive: true });
  writeFileSync(file, text);
  vi.stubEnv('PATH', sandbox.env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());

  const supervisor = launchd(clankie.places, 'service');
  expect(supervisor.readCommand(text)).toEqual([...storedIn(clankie), 'serve']);
  await supervisor.start();
  await expect.poll(clankie.status).toMatchObject({ running: true, supervisor: 'launchd' });
  await supervisor.stop();
  expect(readPid(clankie.places)).toBeUndefined();
  const domain = `gui/${process.getuid()}`;
  expect(calls().filter((line) => line.includes(' boot'))).toEqual([
    `launchctl bootstrap ${domain} ${file}`,
    `launchctl bootout ${domain}/local.clankie`,
  ]);
});
