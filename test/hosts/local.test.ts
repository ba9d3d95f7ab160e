import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { localHost as host } from '../../src/hosts/local.ts';
import { until } from '../../testkit/until.ts';
import { createStore, scratch } from '../agents/fixtures.ts';

test('reads parts of files, and gives nothing for what is missing or is no file', async () => {
  const folder = scratch();
  const [file, missing, pipe] = ['file', 'file/missing', 'pipe'].map((name) => join(folder, name));
  writeFileSync(file, 'abcdef');
  execFileSync('mkfifo', [pipe]);
  const parts = [
    [file, 1, 2],
    [file, 4, 1e9],
    [file, 9, 2],
    [missing, 0, 2],
    [folder, 0, 2],
    [pipe, 0, 2],
  ];
  expect((await Promise.all(parts.map((args) => host.readPart(...args)))).map(String)).toEqual([
    'bc',
    'ef',
    '',
    '',
    '',
    '',
  ]);
  expect([(await host.stat(file)).size, await host.stat(missing)]).toEqual([6, undefined]);
  expect([(await host.list(folder)).sort(), await host.list(missing)]).toEqual([['file', 'pipe'], []]);
});

test('watches a file from before its folder exists, and after it is replaced or removed', async () => {
  const folder = join(scratch(), 'a', 'b');
  const file = join(folder, 'file');
  let seen = null;
  // What a caller does: look again at each call. The last look must find the last state.
  let looks = Promise.resolve();
  const look = () => {
    looks = looks.then(async () => {
      seen = String(await host.readPart(file, 0, 99));
    });
  };
  onTestFinished(host.watch([file], look));
  const untilSeen = (text) => until(`"${text}" to be seen`, () => seen === text);

  for (let round = 0; round < 2; round++) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(file, 'made');
    await untilSeen('made');
    writeFileSync(`${file}.new`, 'replaced');
    renameSync(`${file}.new`, file);
    await untilSeen('replaced');
    appendFileSync(file, '!');
    await untilSeen('replaced!');
    rmSync(folder, { recursive: true });
    await untilSeen('');
  }
});

test('queries a database that is being written, and cannot change it', async () => {
  const path = join(scratch(), 'store.db');
  expect(await host.query(path, 'SELECT 1')).toEqual([]);
  expect(await host.stat(path)).toBeUndefined();
  const put = createStore(path);
  for (const id of ['a', 'b']) {
    put({ table: 'session', id });
    expect(await host.query(path, 'SELECT id FROM session WHERE id = ?', [id])).toEqual([{ id }]);
  }
  await expect(host.query(path, 'DELETE FROM session')).rejects.toThrow('readonly');
});

test('knows when a process started, its open files and only the variables asked for', async () => {
  const file = join(scratch(), 'held open');
  const before = Date.now();
  const script = `fs.openSync(process.argv[1], 'w'); console.log(); process.stdin.resume()`;
  const child = spawn(process.execPath, ['-e', script, file], {
    env: { WANTED: 'a b', EMPTY: '', SECRET: 's', HOME: '/home/u' },
  });
  onTestFinished(() => child.kill());
  await once(child.stdout, 'data');

  const { startedAt, birth, ...facts } = await host.process(child.pid, ['WANTED', 'EMPTY', 'UNSET']);
  expect(facts).toEqual({ home: '/home/u', environment: { WANTED: 'a b' } });
  expect(startedAt).toBeGreaterThan(before - 2000);
  expect(startedAt).toBeLessThanOrEqual(Date.now());
  const clock = vi.spyOn(Date, 'now').mockReturnValue(0);
  expect((await host.process(child.pid).finally(() => clock.mockRestore())).birth).toBe(birth);
  expect(await host.openFiles(child.pid)).toContain(file);

  child.kill();
  await once(child, 'exit');
  expect([await host.process(child.pid), await host.openFiles(child.pid)]).toEqual([undefined, []]);
});
