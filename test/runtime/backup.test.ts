import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeBackup } from '../../src/control/backup/backup.ts';
import { restoreBackup } from '../../src/control/backup/restore.ts';
import { stopService } from '../../src/control/lifecycle.ts';
import { toClankieError } from '../../src/core/errors.ts';
import { Journal } from '../../src/core/journal.ts';
import { findPlaces } from '../../src/core/places.ts';
import { Store } from '../../src/core/store.ts';
import { createRepository } from '../../testkit/repository.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';

function makeHome(events = 1) {
  const places = findPlaces({ HOME: scratchFolder() });
  for (const folder of [places.secrets, places.conversations, join(places.settings, '..')])
    mkdirSync(folder, { recursive: true });
  writeFileSync(places.settings, '{}', { mode: 0o644 });
  writeFileSync(join(places.secrets, 'linear.json'), 'secret', { mode: 0o600 });
  writeFileSync(join(places.conversations, 'main.jsonl'), 'said');
  const store = new Store(places.store);
  store.transaction(() => {
    for (let count = 0; count < events; count++) new Journal(store).append('fact', { count, text: 'x'.repeat(500) });
  });
  store.close();
  return places;
}

/** Overwrites the page that holds the first event. */
function punchHole(bytes) {
  const page = Math.floor(bytes.lastIndexOf('"count":0,') / 4096) * 4096;
  return bytes.fill(0xff, page, page + 4096);
}

const failureOf = (work) =>
  Promise.resolve()
    .then(work)
    .then(() => null, toClankieError);

test('a restore sends no prompt again, runs no key again and starts no task again', async () => {
  const { clankie, herdr, sandbox } = await createWorld();
  const call = (name, input = {}, key = undefined) => clankie.client.call(name, input, { key });
  const agent = await herdr.addFake({ name: 'worker', status: 'working' });
  await until('the agent', async () => (await clankie.fleet()).agents[0]?.status === 'working');
  const tell = (text) => call('tell', { target: 'worker', text, blind: true, wait: true, timeout: 0.01 }, text);
  const queued = await tell('Before.');
  await call('pause');
  const task = await call('task.add', {
    brief: 'Mend it.',
    repo: createRepository(join(sandbox.home, 'repo')).path,
    agent: 'pi',
  });
  const token = readFileSync(clankie.places.token, 'utf8');

  const { path } = await clankie.json(['backup', 'copies']);
  await tell('After.');
  await herdr.setStatus(agent.pane_id, 'idle');
  await expect.poll(agent.submissions).toContain('Before.');
  expect((await failureOf(() => restoreBackup(clankie.places, path))).code).toBe('already_running');
  await stopService(clankie.places, () => {});
  rmSync(clankie.places.token);
  expect(await clankie.json(['restore', 'copies'])).toMatchObject({ from: path, later_receipts: 2 });
  await clankie.start();

  const unknown = { delivery_state: 'delivery_unknown', reason: 'restored' };
  expect(await call('receipt.show', { id: queued.id })).toMatchObject(unknown);
  expect((await failureOf(() => tell('After.'))).code).toBe('delivery_unknown');
  expect(await call('task.show', { id: task.id })).toMatchObject({ state: 'failed', reason: 'interrupted' });
  expect(readFileSync(clankie.places.token, 'utf8')).toBe(token);
  // Prompts go in order, so any that was still queued would come before this one.
  await tell('Last.');
  await expect.poll(agent.submissions).toContain('Last.');
  expect(agent.submissions().filter((text) => text === 'Before.')).toHaveLength(1);
});

test('a restore gives files their modes back, and keeps what it replaces, even a damaged store', async () => {
  const places = makeHome();
  const { path } = await makeBackup(places, scratchFolder());
  expect(statSync(path).mode & 0o777).toBe(0o700);
  chmodSync(join(path, 'secrets/linear.json'), 0o666);
  writeFileSync(places.store, 'not a database '.repeat(500));
  writeFileSync(join(places.conversations, 'later.jsonl'), 'later');

  const { replaced, later_receipts } = await restoreBackup(places, path);
  expect(later_receipts).toBeNull();
  expect(statSync(join(places.secrets, 'linear.json')).mode & 0o777).toBe(0o600);
  expect(readdirSync(places.conversations)).toEqual(['main.jsonl']);
  expect(readFileSync(join(replaced, 'conversations/later.jsonl'), 'utf8')).toBe('later');
  expect(readFileSync(join(replaced, 'clankie.db'), 'utf8')).toBe('not a database '.repeat(500));
  const store = new Store(places.store);
  expect(new Journal(store).read(0)).toMatchObject([{ type: 'fact' }]);
  store.close();
});

test('a backup from before the first start takes nothing away from a later store', async () => {
  const places = makeHome();
  const early = findPlaces({ CLANKIE_HOME: scratchFolder() });
  writeFileSync(early.settings, '{ "early": true }');
  await restoreBackup(places, (await makeBackup(early, early.backups)).path);
  expect(readFileSync(places.settings, 'utf8')).toContain('early');
  expect([existsSync(places.store), readdirSync(places.conversations)]).toEqual([true, ['main.jsonl']]);
});

test.for([
  ['has changed', (path) => appendFileSync(join(path, 'clankie.db'), 'x')],
  ['lacks a file', (path) => rmSync(join(path, 'secrets'), { recursive: true })],
  ['has a broken list', (path) => writeFileSync(join(path, 'backup.json'), '{')],
])('a backup that %s is refused, and nothing is touched', async ([, spoil]) => {
  const places = makeHome();
  const { path } = await makeBackup(places, scratchFolder());
  spoil(path);
  const before = readFileSync(places.store);
  expect((await failureOf(() => restoreBackup(places, path))).code).toBe('backup_damaged');
  expect([readFileSync(places.store).equals(before), existsSync(places.backups)]).toEqual([true, false]);
});

test.for([
  ['is emptied', ({ store }) => writeFileSync(store, '')],
  ['is gone, and its log is not', ({ store }) => rmSync(store) ?? writeFileSync(`${store}-wal`, 'commits')],
  ['is cut short', ({ store }) => writeFileSync(store, readFileSync(store).subarray(0, 300_000))],
  ['has a hole', ({ store }) => writeFileSync(store, punchHole(readFileSync(store)))],
])('a store that %s is reported and kept, and is not backed up', async ([, damage]) => {
  const places = makeHome(500);
  damage(places);
  const read = () => (existsSync(places.store) ? readFileSync(places.store).toString('hex') : null);
  const before = read();
  expect((await failureOf(() => new Journal(new Store(places.store)).read(0))).code).toBe('store_damaged');
  expect((await failureOf(() => makeBackup(places, places.backups))).code).toBe('store_damaged');
  expect([read() === before, readdirSync(places.backups)]).toEqual([true, []]);
});
