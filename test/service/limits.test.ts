import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { expect } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { findPlaces } from '../../src/core/places.ts';
import { Store } from '../../src/core/store.ts';
import { openLog } from '../../src/service/logger.ts';
import { createClock } from '../../testkit/clock/index.ts';
import { FAR, times, tryLimit } from '../../testkit/limits.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';

const HOUR_MS = 3_600_000;

async function createClockedWorld(options = {}) {
  const clock = await createClock();
  return { clock, ...(await createWorld({ env: clock.env, start: false, ...options })) };
}

tryLimit('settingsBytes', 'a full file is read, a larger one is refused, and no command makes one', async (limit) => {
  const { clankie } = await createWorld({ start: false, session: null });
  const file = clankie.places.settings;
  const full = `${readFileSync(file, 'utf8')}//`.padEnd(limit, 'x');
  writeFileSync(file, full);
  expect((await clankie.run(['config', 'get', 'captain.model'])).stdout).toContain('mock/m');
  expect((await clankie.failure(['config', 'set', 'herdr.session', 'work'])).code).toBe('limit_exceeded');
  expect(readFileSync(file, 'utf8') === full).toBe(true);

  truncateSync(file, limit * 3000);
  const refusal = { code: 'settings_invalid', message: `${file} is larger than ${limit} bytes.`, exit: 78 };
  expect(await clankie.failure(['serve'])).toMatchObject(refusal);
});

async function fillLog(clankie, bytes) {
  writeFileSync(clankie.places.log, `${JSON.stringify({ msg: 'x'.repeat(989) })}\n`.repeat(bytes / 1000));
  await clankie.start();
  await clankie.json(['stop']);
}

tryLimit('logMegabytes', 'a full log is rotated, and logs reads across the rotation', async (limit) => {
  const { clankie } = await createWorld();
  const { log } = clankie.places;
  await clankie.json(['stop']);
  await fillLog(clankie, limit * 1e6 - 10_000);
  expect(existsSync(`${log}.1`)).toBe(false);
  await fillLog(clankie, limit * 1e6 * FAR);
  expect(statSync(`${log}.1`).size).toBe(limit * 1e6 * FAR);
  expect(statSync(log).size).toBeLessThan(2000);
  expect((await clankie.run(['logs', '-n', '3'])).stdout).toMatch(/^info x+\n\S+ info started .*\n\S+ info stopped /);
});

tryLimit('logFiles', 'so many are kept, and then the oldest goes', async (limit) => {
  const places = findPlaces({ HOME: scratchFolder() });
  const { log, logs } = places;
  mkdirSync(logs, { recursive: true });
  const sizeOf = (round) => (limits.logMegabytes + 1) * 1e6 + round * 1000;
  const kept = () => times(limit - 1, (at) => statSync(`${log}.${at + 1}`).size);
  for (let round = 1; round <= limit * 3; round++) {
    writeFileSync(log, '');
    truncateSync(log, sizeOf(round));
    const logger = openLog(places);
    logger.log.info({}, 'started');
    await logger.close();
    if (round >= limit - 1) expect(kept()).toEqual(times(limit - 1, (at) => sizeOf(round - at)));
  }
  expect(readdirSync(logs).filter((name) => join(logs, name).startsWith(log))).toHaveLength(limit);
});

tryLimit('watcherBytes', 'a reader that is behind by less catches up, and one far behind is told', async (limit) => {
  const REPLY = 900_000;
  const { clankie, model } = await createWorld({ settings: { 'captain.contextWindow': 100_000_000 } });
  model.script = () => 'x'.repeat(REPLY);
  const { url } = await clankie.status();
  const headers = { authorization: `Bearer ${readFileSync(clankie.places.token, 'utf8').trim()}` };
  // Each reply is sent twice: as it comes, and whole.
  async function fallBehind(bytes) {
    const watch = request(`${url}/v1/conversation.watch`, { method: 'POST', headers, agent: false });
    const [response] = await once(watch.end('{}'), 'response');
    for (let sent = 0; sent < bytes; sent += REPLY * 2) await clankie.client.call('ask', { text: 'More' });
    return response;
  }

  const near = await fallBehind(limit * 0.9);
  let read = '';
  near.on('data', (chunk) => (read += chunk));
  model.script = () => 'The end';
  await clankie.client.call('ask', { text: 'More' });
  await until('the reader to catch up', () => read.includes('The end'));
  expect(read.length).toBeGreaterThan(limit * 0.9);
  near.destroy();

  model.script = () => 'x'.repeat(REPLY);
  const lines = (await text(await fallBehind(limit * 2.5))).trim().split('\n');
  expect(JSON.parse(lines.at(-1)).error.code).toBe('watcher_lagged');
});

async function oldestCursor(clankie) {
  for await (const { cursor } of clankie.client.watch('events', { since: 0 })) return cursor;
}
const floorOf = (clankie) =>
  oldestCursor(clankie).then(
    (cursor) => cursor - 1,
    ({ details }) => details.oldest_cursor,
  );

/** Resolves when one round of retention has ended. */
async function tidy(clock, ms = HOUR_MS) {
  const sleepers = async () => (await clock.waits()).filter((each) => each === HOUR_MS).length;
  const before = await sleepers();
  await clock.skip(ms);
  await until('retention to end', async () => (await sleepers()) >= before);
}

async function startTidied() {
  const world = await createClockedWorld();
  await world.clankie.start();
  await world.clock.skip(10_000);
  await world.clock.hold();
  return world;
}

tryLimit('journalEvents', 'a full journal is whole, and past that the oldest go', async (limit) => {
  const { clankie, clock } = await startTidied();
  const store = new Store(clankie.places.store);
  const head = () => store.number('SELECT max(cursor) FROM journal');
  const add = (count) =>
    store.run(
      `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
       INSERT INTO journal (at, type, data) SELECT ?, 'filler', '{}' FROM n`,
      count,
      new Date(clock.now()).toISOString(),
    );
  add(limit - head() - 10);
  await tidy(clock);
  expect(await floorOf(clankie)).toBe(0);
  add(limit * 3);
  await tidy(clock);
  await expect.poll(async () => head() - (await floorOf(clankie))).toBe(limit);
  store.close();
});

tryLimit('retentionDays', 'events, receipts and keys last so long, and then go', async (limit) => {
  const { clankie, clock } = await startTidied();
  const { client } = clankie;
  const pauseAgain = async () => {
    await client.call('pause', {}, { key: 'once' });
    return (await client.call('status', {})).paused;
  };
  await pauseAgain();
  await client.call('unpause', {});
  await tidy(clock, (limit * 24 - 1) * HOUR_MS);
  expect([await floorOf(clankie), await pauseAgain()]).toEqual([0, false]);
  await tidy(clock, limit * 24 * HOUR_MS * FAR);
  await expect.poll(pauseAgain).toBe(true);
  expect(await floorOf(clankie)).toBeGreaterThan(0);
});

tryLimit('startSeconds', 'a slow start is waited for, and one that never comes fails', async (limit) => {
  const { clankie, clock, sandbox } = await createClockedWorld();
  const [hook, stuck] = ['hook.mjs', 'stuck'].map((name) => join(sandbox.root, name));
  const wait = `fs.writeFileSync('${stuck}', ''); while (fs.existsSync('${stuck}')) await timers.setTimeout(50);`;
  const imports = "import fs from 'node:fs'; import timers from 'node:timers/promises';";
  writeFileSync(hook, `${imports} if (process.argv.includes('serve')) { ${wait} }`);
  const env = { NODE_OPTIONS: `${clankie.env.NODE_OPTIONS} --import=${hook}` };
  const letGo = () => rmSync(stuck);
  await clock.hold();

  const slow = clankie.json(['start'], { env });
  await until('the launch', () => existsSync(stuck));
  await clock.skip(limit * 1000 - 1);
  letGo();
  expect((await slow).started).toBe(true);
  await clankie.kill();

  const never = clankie.failure(['start'], { env });
  await until('the launch', () => existsSync(stuck));
  await clock.skip(limit * 1000 * FAR);
  expect(await never).toMatchObject({ code: 'start_failed', message: expect.stringContaining(`within ${limit} s`) });
  letGo();
  await until('the late service', () => clankie.client.call('status', {}).catch(() => false));
});

tryLimit('stopSeconds', 'a slow service stops in order, and a hung one is killed, which is said', async (limit) => {
  // The service keeps real time, since it could not take the clock's while it is frozen.
  const [clock, { clankie }] = await Promise.all([createClock(), createWorld()]);
  await clock.hold();
  async function stopFrozen() {
    const { pid } = await clankie.start();
    process.kill(pid, 'SIGSTOP');
    const stopping = clankie.run(['stop'], { env: clock.env });
    await until('SIGTERM', async () =>
      /[4-7c-f]...$/.test((await execa('ps', ['-o', 'pending=', '-p', `${pid}`])).stdout),
    );
    return { pid, stopping };
  }
  const slow = await stopFrozen();
  await clock.skip(limit * 1000 - 1);
  process.kill(slow.pid, 'SIGCONT');
  expect(await slow.stopping).toMatchObject({ exitCode: 0, stderr: '' });

  const hung = await stopFrozen();
  await clock.skip(limit * 1000 * FAR);
  const stderr = `Clankie did not stop within ${limit} s, so it was killed.`;
  expect(await hung.stopping).toMatchObject({ exitCode: 0, stderr });
  expect((await clankie.status()).reason.message).toBe('It is stopped.');
  expect((await clankie.json(['start'])).started).toBe(true);
});
