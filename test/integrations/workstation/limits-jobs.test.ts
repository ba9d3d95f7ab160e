import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { afterAll, afterEach, expect, onTestFinished } from 'vitest';
import { localHost } from '../../../src/hosts/local.ts';
import { createClock } from '../../../testkit/clock/index.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { until } from '../../../testkit/until.ts';
import { shareWorkstation } from './support.ts';

const MEGABYTE = 1_000_000;
const clock = await createClock({ onEnd: afterAll });
const { call, clankie, sandbox, managed: root } = await shareWorkstation({ prepare: () => clock.env });
afterEach(clock.release);

const exec = (command) => call('exec', { project_root: root, command });
const start = async (command) => (await call('job.start', { root, command })).session_id;
const read = (session_id, more = {}) => call('job.read', { session_id, ...more });
const untilEnded = (id) => until('the job to end', async () => !(await read(id, { limit: 1 })).running).then(() => id);
const run = async (command) => untilEnded(await start(command));
// The loop also ends with the sandbox, so a failed test leaves nothing running.
const waitFor = (name) => `while [ ! -e ${root}/${name} ] && [ -d ${root} ]; do sleep 0.05; done`;
const release = (name) => writeFileSync(join(root, name), '');
const untilMade = (name) => until(name, () => existsSync(join(root, name)));
const print = (bytes) => `echo first; head -c ${bytes - 12} /dev/zero; echo; echo last`;
const folderOf = (id) => join(clankie.places.jobs, id);
const sizeOf = (id, stream) =>
  readdirSync(folderOf(id))
    .filter((name) => name.startsWith(`${stream}.`))
    .reduce((sum, name) => sum + statSync(join(folderOf(id), name)).size, 0);

/** Replaces the ended jobs with so many that have just printed a line. Gives their ids, oldest first. */
function recordJobs(count, keptBytes = 5) {
  const store = new DatabaseSync(clankie.places.store, { timeout: 60_000 });
  const ids = times(count, (at) => `j_${count}_${at}`);
  store.exec('BEGIN IMMEDIATE; DELETE FROM jobs WHERE ended_at IS NOT NULL');
  const add = store.prepare(
    `INSERT INTO jobs (id, caller, root, command, exit_code, kept_bytes, started_at, ended_at)
     VALUES (:id, 'owner', :root, 'make', 2, :keptBytes, :at, :at)`,
  );
  for (const [place, id] of ids.entries()) {
    add.run({ id, root, keptBytes, at: new Date(clock.now() - 60_000 + place).toISOString() });
    mkdirSync(folderOf(id), { recursive: true });
    writeFileSync(join(folderOf(id), 'both.0'), 'made\n');
  }
  store.exec('COMMIT');
  store.close();
  return ids;
}

tryLimit('execOutputBytes', 'a longer output keeps its start and end, and the rest can be read', async (limit) => {
  const text = times(limit * 3, (at) => `${at}\n`).join('');
  writeFileSync(join(root, 'text'), text);
  await clock.hold();
  expect(await exec(`head -c ${limit} text`)).toMatchObject({ output: text.slice(0, limit), truncated: false });

  const { session_id, output, truncated } = await exec('cat text');
  const [head, missing, from, tail] = output.split(/\n\[(\d+) bytes left out, from offset (\d+)]\n/);
  expect([truncated, head.length + tail.length, Number(from)]).toEqual([true, limit, head.length]);
  let whole = head;
  for (const end = head.length + Number(missing); whole.length < end; ) {
    whole += (await read(session_id, { offset: whole.length, limit: Math.min(limit, end - whole.length) })).text;
  }
  expect(whole + tail === text).toBe(true);
});

tryLimit('jobLogMegabytes', 'a longer log keeps its first and its newest part, and no more', async (limit) => {
  const most = limit * MEGABYTE;
  const id = await start(`${print(most)}; ${waitFor('more')}; ${print(most)}`);
  await until('a full log', async () => (await read(id, { limit: 1 })).bytes_total === most);
  expect(await read(id, { offset: 4 * MEGABYTE })).toMatchObject({ offset: 4 * MEGABYTE, skipped_bytes: 0 });
  expect(sizeOf(id, 'both')).toBe(most);

  release('more');
  await untilEnded(id);
  expect([sizeOf(id, 'both'), sizeOf(id, 'stdout')]).toEqual([most, most]);
  expect((await read(id, { limit: 6 })).text).toBe('first\n');
  expect(await read(id, { tail: true, limit: 6 })).toMatchObject({
    text: '\nlast\n',
    bytes_total: 2 * most,
    truncated: false,
  });
  const edge = await read(id, { offset: 4 * MEGABYTE - 10 });
  expect(edge).toMatchObject({ next_offset: 4 * MEGABYTE, truncated: true });
  const offset = most + 4 * MEGABYTE;
  expect(await read(id, { offset: edge.next_offset, limit: 9 })).toMatchObject({
    skipped_bytes: most,
    offset,
    next_offset: offset + 9,
  });
  expect((await read(id, { offset: offset + 4 * MEGABYTE - 10, limit: 20 })).text).toBe('\0'.repeat(20));
});

tryLimit('listedJobs', 'the newest ended jobs are listed, after all that run', async (limit) => {
  const running = await start(waitFor('listed'));
  onTestFinished(() => call('job.kill', { session_id: running }));
  for (const count of [limit, limit * FAR]) {
    const ended = [...recordJobs(count - 1), await run('true')];
    const { jobs } = await call('job.list');
    expect(jobs.map(({ session_id }) => session_id)).toEqual([running, ...ended.toReversed().slice(0, limit)]);
    expect(await read(ended[0])).toMatchObject({ text: 'made\n' });
  }
});

tryLimit('keptJobs', 'older jobs lose their output, and keep their exit code', async (limit) => {
  for (const count of [limit, limit * 4]) {
    const ids = [...recordJobs(count - 1), await run('echo new')];
    expect(ids.filter((id) => existsSync(folderOf(id)))).toEqual(ids.slice(-limit));
    expect(await read(ids.at(-limit))).toMatchObject({ text: 'made\n', expired: false });
    if (count > limit) expect(await read(ids.at(-limit - 1))).toMatchObject({ text: '', expired: true, exit_code: 2 });
  }
});

tryLimit('keptJobMegabytes', 'the oldest lose their output, counting what came after an end', async (limit) => {
  // Each byte that a job prints is kept in its own stream, and in `both`.
  const recorded = recordJobs(10, (limit * MEGABYTE - 2 * 1000) / 10);
  const keptOf = (ids) => ids.filter((id) => existsSync(folderOf(id)));
  const filling = await run(print(1000));
  const late = await run(`(${waitFor('afterwards')}; ${print(1000)}) &`);
  const all = [...recorded, filling, late];
  expect(keptOf(all)).toEqual(all);

  release('afterwards');
  await until('its output', async () => (await read(late, { tail: true, limit: 5 })).text === 'last\n');
  await run('true');
  expect(keptOf(all)).toEqual(all.slice(1));
  expect(await read(all[0])).toMatchObject({ text: '', expired: true, exit_code: 2 });
});

tryLimit('killMilliseconds', 'a job has so long to end by itself, and is then killed', async (limit) => {
  await clock.hold();
  async function killAfter(name, ms) {
    const session_id = await start(
      `trap 'touch ${name}-asked; ${waitFor(name)}; exit 7' TERM; touch ${name}-ready; ${waitFor('never')}`,
    );
    await untilMade(`${name}-ready`);
    const killed = call('job.kill', { session_id });
    await untilMade(`${name}-asked`);
    await clock.skip(ms);
    return { killed };
  }
  const polite = await killAfter('polite', limit - 1);
  release('polite');
  expect(await polite.killed).toMatchObject({ killed: true, exit_code: 7, signal: null });
  // Not so far that the service gives up on the keeper in the same jump.
  const stubborn = await killAfter('stubborn', limit * 5);
  expect(await stubborn.killed).toMatchObject({ killed: true, exit_code: null, signal: 'SIGKILL' });
});

tryLimit('loginShellSeconds', "a profile that hangs is ended, and jobs get the service's PATH", async (limit) => {
  const [tools, shells] = [join(sandbox.home, 'tools'), join(root, 'shells')];
  const listShells = () => readFileSync(shells, 'utf8').split('\n').slice(0, -1).map(Number);
  /** Each of `waits` is how long one more start of the shell is kept waiting. */
  async function askWith(gate, waits) {
    const profile = `echo $$ >> ${shells}; ${waitFor(gate)}; PATH=${tools}:$PATH`;
    for (const file of ['.bash_profile', '.bashrc']) writeFileSync(join(sandbox.home, file), profile);
    writeFileSync(shells, '');
    await clock.release();
    await clankie.kill();
    await clankie.start();
    await clock.hold();
    const result = exec('echo $PATH');
    for (const [at, ms] of waits.entries()) {
      await until('the shell', () => listShells().length > at);
      await clock.skip(ms);
    }
    return { path: result.then(({ output }) => output.trim().split(':')) };
  }
  const slow = await askWith('profile', [limit * 1000 - 1]);
  release('profile');
  expect([(await slow.path).includes(tools), listShells().length]).toEqual([true, 1]);

  const hung = await askWith('never', Array(3).fill(limit * 1000 * FAR));
  expect(await hung.path).toEqual(expect.arrayContaining([clankie.places.bin, sandbox.bin]));
  expect(await hung.path).not.toContain(tools);
  for (const pid of listShells()) await until('the shell to end', async () => !(await localHost.process(pid)));
  expect([(await exec('true')).exit_code, listShells().length]).toEqual([0, 3]);
});
