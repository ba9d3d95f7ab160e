import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../src/hosts/programs.ts';
import { kind, path } from '../../testkit/herdr/which.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { until } from '../../testkit/until.ts';

const NPM = findProgram('npm', process.env);
const ARGS = ['--prefix', join(import.meta.dirname, '../..'), '--no-update-notifier', '--silent', 'run', 'demo'];

/** Runs `npm run demo` as its own process group, for an owner with an empty home, a key and a herdr pane. */
async function startDemo() {
  const ownHome = scratchFolder();
  const env = {
    HOME: ownHome,
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    npm_config_cache: scratchFolder(),
    HERDR_BIN: kind === 'real' ? path : 'stand-in',
    HERDR_SOCKET_PATH: join(ownHome, 'herdr.sock'),
    CLANKIE_HOME: join(ownHome, 'clankie'),
    CLANKIE_TEST_SNAPSHOT: process.env.CLANKIE_TEST_SNAPSHOT,
    OPENAI_API_KEY: 'the-owners-key',
  };
  const options = { env, extendEnv: false, stdin: 'ignore', reject: false, detached: true };
  const demo = execa(NPM, ARGS, options);
  onTestFinished(async () => {
    demo.kill();
    await demo;
  });
  let output = '';
  demo.stdout.on('data', (chunk) => {
    output += chunk;
  });
  const root = await until('the demo to name its home', () => /home +(\S+), removed/.exec(output)?.[1]);
  const untilAgentsRun = () => until('a pi', () => processesIn(root).some(({ name }) => name === 'pi'));
  async function expectNoTrace() {
    await expect.poll(() => processesIn(root)).toEqual([]);
    expect(existsSync(root)).toBe(false);
    expect(readdirSync(ownHome)).toEqual([]);
  }
  return { demo, root, ownHome, untilAgentsRun, expectNoTrace };
}

/** The processes that work in a folder. */
function processesIn(root) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (!readlinkSync(`/proc/${pid}/cwd`).startsWith(root)) return [];
      const [name, environment] = ['comm', 'environ'].map((file) => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
      return { name: name.trim(), environment };
    } catch {
      return [];
    }
  });
}

const needsProc = ({ skip }) => skip(process.platform !== 'linux', 'processes are found through /proc');

test('with no terminal it tells the story and leaves no trace', async (context) => {
  needsProc(context);
  const { demo, root, ownHome, untilAgentsRun, expectNoTrace } = await startDemo();
  await untilAgentsRun();
  const environments = processesIn(root).map(({ environment }) => environment);
  expect(environments.filter((text) => text.includes(`HOME=${root}`)).length).toBeGreaterThan(1);
  expect(environments.filter((text) => text.includes(ownHome) || text.includes('the-owners-key'))).toEqual([]);

  const { exitCode, stdout, stderr } = await demo;
  expect(exitCode, stderr).toBe(0);
  const [opening, fleet, first, held, decisions, , waited, second, handed, , history, tasks, shown, landed] =
    stdout.split('\n$ clankie ');
  expect(opening).toContain('scripted, not an AI');
  expect(opening).toContain(kind === 'real' ? `the real one, ${path}` : 'the stand-in');
  expect(fleet).toMatch(/blocked +migrations +pi.*done +cart-rounding.*working +api-docs.*idle +storefront/s);
  expect(first).toContain('\n[scripted] 4 agents: 1 blocked, 1 done, 1 working, 1 idle.');
  expect(first).toContain('· peek migrations');
  expect(first).toContain('wants your approval to run `./migrate.sh staging 0042_drop_legacy_sessions.sql`');
  expect(first).toContain('2 tests pass and 0 fail.');
  expect(second).toContain('\n[scripted] Nobody is blocked.');
  expect(held).toContain('the agent shows a dialog');
  expect(decisions).toContain('./migrate.sh staging');
  expect(waited).toContain('[scripted] It was: DROP TABLE legacy_sessions;');
  expect(handed).toContain('Files here: 1.');
  expect(history).toContain('**Fix largest.mjs**: verified at');
  expect(tasks).toMatch(/failed \(exited\) .*sign/);
  expect(tasks.match(/ verified /g)).toHaveLength(2);
  expect(shown).toContain('1 of 2 used');
  expect(landed).toContain('has landed on main');
  await expectNoTrace();
});

test.for([
  ['Ctrl+C', 130, (pid) => process.kill(-pid, 'SIGINT')],
  ['SIGTERM', 143, (pid) => process.kill(pid, 'SIGTERM')],
])('%s while the agents start leaves no trace', async ([, exitCode, interrupt], context) => {
  needsProc(context);
  const { demo, untilAgentsRun, expectNoTrace } = await startDemo();
  await untilAgentsRun();
  interrupt(demo.pid);
  expect(await demo).toMatchObject({ exitCode, stderr: '' });
  await expectNoTrace();
});
