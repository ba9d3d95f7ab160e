import { mkdirSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makeChange } from '../../src/control/runtime/changes.ts';
import { requireSameContract } from '../../src/control/runtime/compatibility.ts';
import { describeInstalled, GenerationStore } from '../../src/control/runtime/generation-store.ts';
import { movePointer } from '../../src/control/runtime/pointer.ts';
import { INSTALLED, readPointer, runtimeFiles } from '../../src/core/generation.ts';
import { migrations } from '../../src/core/migrations.ts';
import { findPlaces } from '../../src/core/places.ts';
import { Store } from '../../src/core/store.ts';
import { scratchFolder } from '../../testkit/scratch.ts';

test.for([
  {},
  { XDG_STATE_HOME: '/state' },
  { XDG_STATE_HOME: 'relative' },
  { CLANKIE_HOME: 'here', XDG_STATE_HOME: '/state' },
])('the launcher looks for generations where they are kept, with %o', (env) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries({ CLANKIE_HOME: '', XDG_STATE_HOME: '', ...env })) vi.stubEnv(name, value);
  expect(createRequire(import.meta.url)('../../bin/early.cjs').runtimeDirectory()).toBe(findPlaces().runtime);
});

test("old generations and activations' backups go, but never the active one, the previous one or the owner's backups", async () => {
  const places = findPlaces({ CLANKIE_HOME: scratchFolder() });
  const { generations } = runtimeFiles(places);
  const records = new GenerationStore(places);
  const { id: _, ...traits } = await describeInstalled();
  const added = [1, 2, 3, 4, 5, 6, 7].map((number) => {
    const root = join(generations, `p${number}`, 'node_modules/clankie');
    for (const folder of [root, join(places.backups, `activation-${number}`)]) mkdirSync(folder, { recursive: true });
    return records.add({ ...traits, root });
  });
  records.close();
  mkdirSync(join(places.backups, 'clankie-0'));
  movePointer(places, { active: added[1], previous: added[0] });
  const remove = (target) => makeChange(places, { action: 'remove', target }, () => {});

  expect(await remove('g6')).toMatchObject({ removed: 'g6' });
  await expect(remove('g1')).rejects.toMatchObject({ code: 'invalid_input' });
  expect(readdirSync(generations)).toEqual(['p1', 'p2', 'p5', 'p7']);
  expect(readdirSync(places.backups)).toEqual(['activation-5', 'activation-6', 'activation-7', 'clankie-0']);
});

test('a migration is announced and needs confirming, and once it is made a rollback is refused', async () => {
  const places = findPlaces({ CLANKIE_HOME: scratchFolder() });
  const records = new GenerationStore(places);
  const { id: _, format, ...traits } = await describeInstalled();
  const g1 = records.add({ ...traits, format: format + 1, root: join(places.runtime, 'g1') });
  records.close();
  const attempt = (action) => makeChange(places, { action }, () => {});
  new Store(places.store).close();
  await expect(attempt('activate')).rejects.toMatchObject({
    code: 'confirmation_required',
    message: `g1 migrates the store to format ${format + 1}, which installed cannot read, so it cannot be rolled back.`,
  });

  movePointer(places, { active: g1, previous: INSTALLED });
  new Store(places.store, [...migrations, 'CREATE TABLE novelty (id TEXT) STRICT']).close();
  await expect(attempt('rollback')).rejects.toMatchObject({ code: 'rollback_impossible' });
  expect(readPointer(places).active.id).toBe('g1');
});

test('other tools are refused within an epoch, and let through with a new one', async () => {
  const active = await describeInstalled();
  const stage = (traits) => () => requireSameContract(active, { ...active, ...traits });
  expect(stage({ contract_hash: 'other' })).toThrow(`differ within epoch ${active.epoch}: it has other, and installed`);
  expect(stage({ contract_hash: 'other', epoch: active.epoch + 1 })).not.toThrow();
  expect(stage({ version: '9.0.0' })).not.toThrow();
});
