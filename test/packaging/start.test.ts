import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { spawn } from '@lydell/node-pty';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/hosts/programs.ts';
import { sendSignal } from '../../src/hosts/signal.ts';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { until } from '../../testkit/until.ts';
import { callingTool, createWorld } from '../../testkit/world.ts';
import { ROOT, runAs } from './installs.ts';
import { installOldNode } from './old-node.ts';

const npm = findProgram('npm', process.env);
const START = ['--prefix', ROOT, '--no-update-notifier', '--silent', 'start'];
const NO_MODEL = { 'captain.model': undefined, 'captain.baseUrl': undefined };
const OFFER = 'Clankie does not have a model yet. See a scripted demo before setting up? [y/N]';

const npmStart = (sandbox, env) => runAs(sandbox, [npm], START, env);

function npmStartInTerminal(sandbox) {
  const terminal = spawn(npm, START, { cwd: sandbox.home, env: sandbox.env, cols: 120, rows: 40 });
  let output = '';
  terminal.onData((data) => {
    output += data;
  });
  const exited = new Promise((resolve) => terminal.onExit(resolve));
  let isOpen = true;
  void exited.then(() => {
    isOpen = false;
  });
  // As when a window is closed: everything that npm started is hung up.
  sandbox.onDispose(() => isOpen && sendSignal(-terminal.pid, 'SIGHUP') && exited);
  const shows = (text) => until(`the terminal to show ${text}`, () => output.includes(text));
  return { type: (keys) => terminal.write(keys), shows, output: () => output, exited };
}

test('with no terminal it starts the service, and says what to do next', async () => {
  const { sandbox, clankie } = await createWorld({ start: false });
  const { exitCode, stdout } = await npmStart(sandbox);
  expect(exitCode).toBe(0);
  expect(stdout).toContain(`is running, pid ${(await clankie.status()).pid}`);
  expect(stdout.split('\n').at(-1)).toMatch(/^Next: Run `clankie`/);
});

test('a newcomer is told of the demo, and how to run `clankie`', async ({ skip }) => {
  const { sandbox } = await createWorld({ start: false, settings: NO_MODEL });
  rmSync(join(sandbox.bin, 'clankie'));
  skip(Boolean(findProgram('clankie', sandbox.env)), 'clankie is installed for everyone');
  const { exitCode, stdout } = await npmStart(sandbox);
  expect(exitCode).toBe(0);
  expect(stdout).toContain('`npm run demo` shows Clankie at work without a model.');
  expect(stdout).toContain('`npm install -g .`');
  expect(stdout).toContain(LAUNCHER);
});

test('a refused start-up exits 78 with its reason', async () => {
  const { sandbox } = await createWorld({ start: false, settings: { 'herdr.session': 'elsewhere' } });
  expect(await npmStart(sandbox)).toMatchObject({ exitCode: 78, stderr: expect.stringContaining('"elsewhere"') });
});

test("the captain's shell gets the owner's PATH, with nothing of npm's or of the Node that was found", async () => {
  const script = callingTool('bash', { command: 'echo "$PATH"; env | grep -E "^(npm_|NODE=|CLANKIE_LIFELINE)"; true' });
  const { sandbox, clankie } = await createWorld({ start: false, script });
  const PATH = `${installOldNode(sandbox)}:/usr/bin:/bin:${sandbox.bin}:${sandbox.home}/node_modules/.bin`;
  expect((await npmStart(sandbox, { PATH })).exitCode).toBe(0);
  expect((await clankie.ask('PATH?')).reply.trim()).toBe(`${clankie.places.bin}:${PATH}`);
});

test('in a terminal it offers the demo, and Enter goes on to the console', async () => {
  const { sandbox, clankie } = await createWorld({ start: false, settings: NO_MODEL });
  const terminal = npmStartInTerminal(sandbox);
  await terminal.shows(OFFER);
  terminal.type('\r');
  await expect.poll(async () => (await clankie.status()).running).toBe(true);
  expect(terminal.output()).not.toContain('Clankie demo');
});

test('"y" opens the demo, and leaves the owner\'s home as it was', async () => {
  const { sandbox, clankie } = await createWorld({ start: false, settings: NO_MODEL });
  const settings = readFileSync(clankie.places.settings, 'utf8');
  const terminal = npmStartInTerminal(sandbox);
  await terminal.shows(OFFER);
  terminal.type('y\r');
  await terminal.shows('DEMO: scripted model');
  await terminal.shows('migrations');
  terminal.type('who needs me?\r');
  await terminal.shows('./migrate.sh staging');
  terminal.type('\x04');
  expect(await terminal.exited).toMatchObject({ exitCode: 0 });
  expect((await clankie.status()).running).toBe(false);
  expect(readFileSync(clankie.places.settings, 'utf8')).toBe(settings);
});
