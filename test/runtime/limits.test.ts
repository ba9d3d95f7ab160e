import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { GenerationStore } from '../../src/control/runtime/generation-store.ts';
import { savePointer } from '../../src/control/runtime/pointer.ts';
import { markSwitching, readPointer, runtimeFiles } from '../../src/core/generation.ts';
import { findPlaces } from '../../src/core/places.ts';
import { createClock } from '../../testkit/clock/index.ts';
import { addPackages } from '../../testkit/generations.ts';
import { FAR, times, tryLimit } from '../../testkit/limits.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';

async function setUp({ start = true } = {}) {
  const clock = await createClock();
  const world = await createWorld({ env: clock.env, start: false });
  const { sandbox, clankie } = world;
  const project = join(sandbox.root, 'project');
  mkdirSync(project);
  const settings = { ...clankie.readSettings(), workstation: { roots: [project] } };
  writeFileSync(clankie.places.settings, JSON.stringify(settings));
  const stage = ['runtime', 'stage', addPackages(sandbox, clankie)('0.2.0')];
  if (start) await Promise.all([clankie.start(), clankie.json(stage)]);
  const generation = async () => (await clankie.client.call('status', {}).catch(() => ({}))).generation;
  return { ...world, clock, project, stage, generation };
}

tryLimit('installSeconds', 'a slow install is staged, and one that hangs fails', async (limit) => {
  const { sandbox, clankie, clock, stage } = await setUp({ start: false });
  const [npm, stuck] = [join(sandbox.bin, 'npm'), join(sandbox.root, 'stuck')];
  // As Git does under npm, a child holds the output open.
  const wait = `: > ${stuck}; (while [ -e ${stuck} ]; do sleep 0.1; done) & wait`;
  writeFileSync(npm, readFileSync(npm, 'utf8').replace('\n', `\n${wait}\n`));
  await clock.hold();

  const slow = clankie.json(stage);
  await until('npm', () => existsSync(stuck));
  await clock.skip(limit * 1000 - 1);
  rmSync(stuck);
  expect((await slow).generation.id).toBe('g1');

  const hung = clankie.failure(stage);
  await until('npm', () => existsSync(stuck));
  await clock.skip(limit * 1500);
  await clock.release();
  expect(await hung).toMatchObject({ code: 'candidate_failed', message: expect.stringContaining('timed out') });
  expect(readdirSync(runtimeFiles(clankie.places).generations)).toHaveLength(1);
});

tryLimit('drainSeconds', 'a switch waits so long for a call, and then cuts it', async (limit) => {
  const { clankie, clock, project, generation } = await setUp();
  const running = join(project, 'running');
  async function switchUnderCall(action) {
    const command = ': > running; while [ -e running ]; do sleep 0.1; done; echo finished';
    const call = clankie.client.call('exec', { project_root: project, command, timeout_ms: 60_000 }).catch((e) => e);
    await until('the call', () => existsSync(running));
    await clock.hold();
    const switching = clankie.follow(['runtime', action, '--json']).subprocess;
    await until('the drain', () => existsSync(runtimeFiles(clankie.places).switching));
    await clock.untilWaiting(limit * 1000);
    return { call, cut: switching.then(({ stdout }) => JSON.parse(stdout).cut) };
  }

  const slow = await switchUnderCall('activate');
  await clock.skip(limit * 1000 - 1);
  rmSync(running);
  expect([(await slow.call).output, await slow.cut, await generation()]).toEqual(['finished\n', 0, 'g1']);

  const hung = await switchUnderCall('rollback');
  await clock.skip(limit * 3000);
  await clock.release();
  expect([await hung.cut, await generation()]).toEqual([1, 'installed']);
  rmSync(running);
});

tryLimit('switchSeconds', 'a call waits so long for a switch, and then finds no service', async (limit) => {
  const { clankie, clock } = await setUp({ start: false });
  await clock.hold();
  function switchSince(ms) {
    markSwitching(clankie.places);
    const since = new Date(clock.now() - ms);
    utimesSync(runtimeFiles(clankie.places).switching, since, since);
  }
  switchSince(limit * 1000 - 10);
  const held = clankie.json(['fleet']);
  expect((await clankie.status()).reason.message).toBe('It is starting or stopping.');
  await clankie.start();
  expect((await held).agents).toEqual([]);

  await clankie.json(['stop']);
  switchSince(limit * 1000 * FAR);
  expect((await clankie.failure(['fleet'])).code).toBe('service_not_running');
});

tryLimit('probationSeconds', 'a death within it rolls back, and a later one does not', async (limit) => {
  const { clankie, clock, generation } = await setUp();
  async function dieAfter(ms) {
    await clock.hold();
    await clankie.json(['runtime', 'activate', 'g1']);
    await clock.skip(ms);
    await clankie.kill();
    await clankie.json(['start']);
  }
  await dieAfter(limit * 1000 - 1);
  await expect.poll(generation).toBe('installed');
  expect(readPointer(clankie.places).failed.id).toBe('g1');
  await dieAfter(limit * 1000 * FAR);
  expect([await generation(), readPointer(clankie.places).failed]).toEqual(['g1', null]);
});

function openGenerations() {
  const places = findPlaces({ HOME: scratchFolder() });
  return { places, generations: new GenerationStore(places) };
}

tryLimit('keptGenerations', 'so many are kept, and then the oldest that is not in use goes', (limit) => {
  const { places, generations } = openGenerations();
  const folder = runtimeFiles(places).generations;
  const installed = {
    version: '0.2.0',
    format: 1,
    epoch: 1,
    contract_hash: 'c',
    source: 'npm',
    staged_at: '2026-01-01',
  };
  function stage(number) {
    const root = join(folder, `package_${number}`, 'node_modules/clankie');
    mkdirSync(root, { recursive: true });
    const generation = generations.add({ ...installed, root });
    generations.prune();
    return generation;
  }
  const staged = () => generations.listStaged().map(({ id }) => id);
  const newest = (count, last) => times(count, (at) => `g${last - at}`);

  savePointer(places, { ...readPointer(places), active: stage(1) });
  for (let number = 2; number <= limit; number++) stage(number);
  expect(staged()).toEqual(newest(limit, limit));
  for (let number = limit + 1; number <= limit * FAR; number++) stage(number);
  expect(staged()).toEqual([...newest(limit - 1, limit * FAR), 'g1']);
  expect(readdirSync(folder)).toHaveLength(limit);
});

tryLimit('keptBackups', "so many of the switches' backups are kept, and all of the owner's", async (limit) => {
  const { clankie } = await setUp();
  await clankie.json(['stop']);
  const { path } = await clankie.json(['backup']);
  const older = times(limit * FAR, (at) => join(clankie.places.backups, `activation-${1900 + at}`));
  for (const folder of older) mkdirSync(folder);
  const { backup } = await clankie.json(['runtime', 'activate', 'g1']);
  expect([path, ...older, backup].filter(existsSync)).toEqual([path, ...older.slice(1 - limit), backup]);
});
