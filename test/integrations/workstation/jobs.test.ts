import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { localHost } from '../../../src/hosts/local.ts';
import { sendSignal } from '../../../src/hosts/signal.ts';
import { addManager } from '../../../testkit/supervisor/index.ts';
import { until } from '../../../testkit/until.ts';
import { shareWorkstation } from './support.ts';

const {
  call,
  refusal,
  clankie,
  sandbox,
  managed: root,
} = await shareWorkstation({
  prepare({ home }) {
    appendFileSync(join(home, '.bash_profile'), 'echo Welcome\n[[ $- == *i* ]] && PATH=$HOME/tools:$PATH\n');
    return { HERDR_PANE_ID: 'w9:p9', SOME_API_KEY: 'hush' };
  },
});

const exec = (command, more = {}, key = undefined) => call('exec', { project_root: root, command, ...more }, key);
const start = async (command) => (await call('job.start', { root, command })).session_id;
const read = (session_id, more = {}) => call('job.read', { session_id, ...more });
const untilEnded = (id) => until('the job to end', async () => !(await read(id)).running).then(() => read(id));
const untilSaid = (id) => until('a line', async () => /.*(?=\n)/.exec((await read(id)).text)?.[0]);
const isAlive = async (pid) => !!(await localHost.process(Number(pid)));
// The loop also ends with the sandbox, so a failed test leaves nothing running.
const waitFor = (name) => `while [ ! -e ${name} ] && [ -d ${root} ]; do sleep 0.05; done`;
const release = (name) => writeFileSync(join(root, name), '');

test('a command gives its output and its exit code, and each stream can be read alone', async () => {
  const result = await exec('cat; echo out; [[ 1 ]] && echo err >/dev/stderr; exit 3', {
    workspace: 'ignored with no herdr',
  });
  expect(result).toMatchObject({ exit_code: 3, signal: null, running: false, effective_cwd: root, truncated: false });
  expect(result.output.split('\n').sort()).toEqual(['', 'err', 'out']);
  expect((await read(result.session_id, { stream: 'stdout' })).text).toBe('out\n');
  expect((await read(result.session_id, { stream: 'stderr' })).text).toBe('err\n');
  expect(await exec('kill -9 $$')).toMatchObject({ exit_code: null, signal: 'SIGKILL', phase: 'exited' });
});

test('bad input is refused before anything runs', async () => {
  const code = async (input) => (await refusal('exec', { project_root: root, command: 'true', ...input })).code;
  expect(await code({ command: 'a\0b' })).toBe('invalid_input');
  expect(await code({ command: 'é'.repeat(limits.commandBytes) })).toBe('limit_exceeded');
  expect(await code({ project_root: undefined, workspace: 'w1' })).toBe('invalid_input');
  expect(await code({ project_root: sandbox.home })).toBe('outside_managed_roots');
  expect(await code({ project_root: join(root, 'none') })).toBe('directory_missing');
  for (const name of ['job.read', 'job.kill']) {
    expect(await refusal(name, { session_id: '../logs' })).toMatchObject({ code: 'not_found' });
  }
});

test("a job has the pinned environment and the owner's login PATH", async () => {
  const { output } = await exec('echo "[$HERDR_PANE_ID$SOME_API_KEY]"; echo $PATH');
  const [marks, path] = output.split('\n');
  expect(marks).toBe('[]');
  expect(path.split(':').slice(0, 2)).toEqual([clankie.places.bin, join(sandbox.home, 'tools')]);
});

test('a command that outlasts its time becomes a job, survives kill -9, and is not run again', async () => {
  const command = `echo ran >>runs; echo before; ${waitFor('go')}; echo after; exit 7`;
  const { session_id, ...first } = await exec(command, { timeout_ms: 1 }, 'once');
  expect(first).toMatchObject({ running: true, exit_code: null });
  const [meanwhile, spared] = await Promise.all([
    start(`${waitFor('down')}; echo alone; touch ended; exit 5`),
    start(waitFor('never')),
  ]);
  await clankie.kill();
  release('down');
  await until('a job to end with no service', () => existsSync(join(root, 'ended')));
  await clankie.start();

  expect(await untilEnded(meanwhile)).toMatchObject({ text: 'alone\n', exit_code: 5 });
  expect(await call('job.kill', { session_id: spared })).toMatchObject({ killed: true, signal: 'SIGTERM' });
  expect((await call('job.list')).jobs[0]).toMatchObject({ session_id, running: true, root });
  release('go');
  expect(await exec(command, {}, 'once')).toMatchObject({ session_id, output: 'before\nafter\n', exit_code: 7 });
  expect(readFileSync(join(root, 'runs'), 'utf8')).toBe('ran\n');
  expect((await clankie.events()).filter((event) => event.session_id === session_id)).toMatchObject([
    { type: 'job.started', root },
    { type: 'job.ended', exit_code: 7 },
  ]);
});

test('pages never split a character, even one that is half written', async () => {
  const id = await start(`printf 'é😀€\\n\\xe2\\x82'; ${waitFor('rest')}; printf '\\xac'`);
  await until('the half', async () => (await read(id)).bytes_total === 12);
  expect(await read(id)).toMatchObject({ text: 'é😀€\n', next_offset: 10 });
  release('rest');
  await untilEnded(id);
  const pages = [];
  for (let page = { next_offset: 0, truncated: true }; page.truncated; pages.push(page.text)) {
    page = await read(id, { offset: page.next_offset, limit: 3 });
  }
  expect(pages).toEqual(['é', '😀', '€', '\n', '€']);
  expect((await read(id, { tail: true, limit: 5 })).text).toBe('\n€');
});

test('a kill ends the whole group, with a child that ignores SIGTERM', async () => {
  const session_id = await start(`(trap '' TERM; sh -c 'echo $PPID'; ${waitFor('never')}; :) & wait`);
  const child = await untilSaid(session_id);
  expect(await isAlive(child)).toBe(true);
  expect(await call('job.kill', { session_id })).toMatchObject({ killed: true, running: false, signal: 'SIGTERM' });
  await until('the child to die', async () => !(await isAlive(child)));
  expect(await call('job.kill', { session_id })).toMatchObject({ killed: false });
});

test('what a command leaves in the background does not hold it up, is still recorded, and can be killed', async () => {
  const { session_id, output, exit_code } = await exec(
    `(${waitFor('later')}; echo late; ${waitFor('never')}) & echo $!`,
  );
  expect(exit_code).toBe(0);
  release('later');
  await expect.poll(async () => (await read(session_id)).text).toBe(`${output}late\n`);
  expect(await call('job.kill', { session_id })).toMatchObject({ killed: true, exit_code: 0 });
  await until('the child to die', async () => !(await isAlive(output)));
});

test('a job whose keeper was killed can still be killed, and is lost rather than a success', async () => {
  const session_id = await start(`echo $PPID $$; ${waitFor('never')}`);
  const [keeper, leader] = (await untilSaid(session_id)).split(' ');
  expect(sendSignal(Number(keeper), 'SIGKILL')).toBe(true);
  await until('the keeper to die', async () => !(await isAlive(keeper)));
  expect(await call('job.kill', { session_id })).toMatchObject({ killed: true, phase: 'lost', exit_code: null });
  expect(await isAlive(leader)).toBe(false);
});

test.runIf(process.platform === 'linux')('under systemd a job gets a scope of its own', async () => {
  const asked = addManager(sandbox);
  await clankie.kill();
  clankie.follow(['serve'], { env: { CLANKIE_SUPERVISOR: 'systemd' } });
  await until('the service', () => call('status').catch(() => false));
  const { session_id, output } = await exec('echo "$((1 + 1))"');
  expect(output).toBe('2\n');
  expect(asked()).toEqual([expect.stringMatching(`^systemd-run --user --scope .*Clankie job ${session_id}`)]);
});
