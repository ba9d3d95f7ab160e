import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Census } from '../../../src/census/census.ts';
import { GRANTS } from '../../../src/core/callers.ts';
import { Dispatcher } from '../../../src/core/dispatcher.ts';
import { ClankieError } from '../../../src/core/errors.ts';
import { limits } from '../../../src/core/limits.ts';
import { findPlaces } from '../../../src/core/places.ts';
import { localLoginShell } from '../../../src/hosts/login-shell.ts';
import { withHandlers } from '../../../src/integrations/shared/definitions.ts';
import { assemble } from '../../../src/integrations/workstation/assemble.ts';
import { takeSnapshot } from '../../../src/integrations/workstation/files/snapshot.ts';
import { planSwaps, swapIn } from '../../../src/integrations/workstation/files/swap.ts';
import { createJobRecords } from '../../../src/integrations/workstation/jobs/records.ts';
import { workstationOperations } from '../../../src/integrations/workstation/operations.ts';
import { defaults } from '../../../src/settings/schema.ts';
import { scratchFolder, scratchStore } from '../../../testkit/scratch.ts';
import { envelope, failureOf, makeProject } from './support.ts';

const log = { info() {}, warn() {}, error: console.error };

/** The workstation in this process, for what needs other callers, a task, or a store left as a crash would leave it. */
function setUp(files = {}) {
  const home = scratchFolder();
  const places = findPlaces({ HOME: home });
  const project = makeProject(join(places.worktrees, 't1'), files);
  const { store, journal, ledger } = scratchStore();
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const { signal } = stopping;
  const start = () => {
    const { handlers, prune } = assemble({
      ...{ places, store, journal, log, signal, settings: defaults },
      census: new Census(new ClankieError('herdr_missing', ''), log),
      shellEnvironment: { PATH: '/usr/bin:/bin', HOME: home, SHELL: '/bin/sh' },
      loginShell: localLoginShell({ PATH: '/usr/bin:/bin', HOME: home, SHELL: '/bin/sh' }),
      taskService: { tasks: { listWorktrees: () => [project.root] } },
    });
    const operations = withHandlers(workstationOperations, async () => ({ handlers }));
    const dispatcher = new Dispatcher(ledger);
    dispatcher.add(operations);
    const call = async (name, input, caller = {}) => {
      const result = await dispatcher.run(name, input, { caller: { id: 'one', grants: GRANTS, ...caller }, signal });
      expect(operations[name].output.parse(result)).toEqual(result);
      return result;
    };
    return { call, prune, operations };
  };
  return { ...project, places, store, records: createJobRecords(store, journal), start };
}

test("every operation works in a task's worktree, gives what it declares, and needs its grant", async () => {
  const { root, at, start } = setUp({ a: 'a\n', i: 'GIF89a' });
  const { call, operations } = start();
  const { session_id } = await call('job.start', { root, command: 'true' });
  const inputs = {
    read: { roots: {}, 'herdr.layout': {}, 'job.list': {} },
    files: {
      'fs.read': { path: at('a') },
      'fs.list': { path: root },
      'fs.grep': { root, pattern: 'a' },
      'fs.image': { path: at('i') },
      'fs.edit': { path: at('a'), old_string: 'a', new_string: 'b' },
      'fs.write': { path: at('b'), content: '' },
      'fs.patch': { root, patch: envelope('*** Delete File: b') },
      git: { root, action: 'status' },
    },
    shell: {
      exec: { project_root: root, command: 'true' },
      'job.start': { root, command: 'true' },
      'job.read': { session_id },
      'job.kill': { session_id },
    },
  };
  expect(Object.values(inputs).flatMap(Object.keys).sort()).toEqual(Object.keys(operations).sort());
  for (const [grant, calls] of Object.entries(inputs)) {
    for (const [name, input] of Object.entries(calls)) {
      const others = { grants: GRANTS.filter((each) => each !== grant) };
      expect(await failureOf(call(name, input, others))).toMatchObject({ code: 'forbidden' });
      await call(name, input, { grants: [grant] });
    }
  }
  expect((await call('roots', {})).roots).toMatchObject([{ root, source: 'task' }]);
  expect((await call('job.list', {})).jobs[0].command).toBe('true');
  expect((await call('job.list', {}, { grants: ['read'] })).jobs[0]).not.toHaveProperty('command');
  const asCaptain = await call(
    'exec',
    { project_root: root, command: 'echo $CLANKIE_CAPTAIN_TURN' },
    { turnId: 't_1' },
  );
  expect(asCaptain.output).toBe('t_1\n');
});

test("one client's edit is foreign to another", async () => {
  const { at, start } = setUp({ a: '1' });
  const { call } = start();
  await call('fs.edit', { path: at('a'), old_string: '1', new_string: '2' });
  const second = call('fs.edit', { path: at('a'), old_string: '2', new_string: '3' }, { id: 'other' });
  expect(await failureOf(second)).toMatchObject({ code: 'file_dirty_confirmation_required' });
});

test.each([0, 1, 2, 3])('a patch that a crash cut off after %i of its 3 files is undone at the next start', (done) => {
  const { at, tree, store, start } = setUp({ changed: 'old', removed: 'old' });
  const before = tree();
  const changes = Object.entries({ changed: 'new', removed: null, 'deep/added': 'new' }).map(([name, text]) => {
    const target = { path: at(name), real: at(name) };
    return { target, before: takeSnapshot(target), after: text ? { bytes: Buffer.from(text) } : undefined };
  });
  const plan = planSwaps(changes);
  store.run('INSERT INTO file_swaps (plan) VALUES (?)', JSON.stringify(plan));
  swapIn(plan, changes);
  for (const { path, fresh, kept, hash, isNew } of plan.swaps.slice(done)) {
    if (hash) renameSync(path, fresh);
    else renameSync(kept, path);
    if (hash && !isNew) writeFileSync(path, 'old');
  }
  expect(tree()).not.toEqual(before);
  start();
  expect([tree(), store.number('SELECT count(*) FROM file_swaps')]).toEqual([before, 0]);
});

test('after a reboot a job is lost, and whoever has its number now is not signalled', async () => {
  const { root, records, start } = setUp();
  const stranger = { pid: process.pid, birth: 'another boot' };
  records.add({ id: 'j_1', caller: 'one', root, command: 'make' });
  records.noteProcesses('j_1', { keeper: stranger, leader: stranger });
  const { call } = start();
  expect(await call('job.kill', { session_id: 'j_1' })).toMatchObject({ killed: false });
  await expect.poll(() => call('job.read', { session_id: 'j_1' })).toMatchObject({ phase: 'lost', exit_code: null });
});

test('the oldest jobs lose their output first, and their exit code only with age', async () => {
  const { root, records, places, start } = setUp();
  const ids = ['j_1', 'j_2', 'j_3'];
  for (const [day, id] of ids.entries()) {
    records.add({ id, caller: 'one', root, command: 'make' });
    records.end(
      { id, root },
      { exit_code: 2, signal: null, at: `2030-01-0${day + 1}` },
      limits.keptJobMegabytes * 400_000,
    );
    mkdirSync(join(places.jobs, id), { recursive: true });
  }
  const { call, prune } = start();
  const kept = () => ids.filter((id) => existsSync(join(places.jobs, id)));
  prune('2029');
  expect(kept()).toEqual(['j_2', 'j_3']);
  expect(await call('job.read', { session_id: 'j_1' })).toMatchObject({ expired: true, exit_code: 2 });
  prune('2030-01-03');
  expect([kept(), (await call('job.list', {})).jobs.length]).toEqual([['j_3'], 1]);
});
