import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Journal } from '../../src/core/journal.ts';
import { journalOperations } from '../../src/core/journal-operations.ts';
import { findPlaces } from '../../src/core/places.ts';
import { Store } from '../../src/core/store.ts';
import { HerdrCli } from '../../src/herdr/cli.ts';
import { openLog } from '../../src/service/logger.ts';
import { followTerminal } from '../../src/service/phone/live-terminal.ts';
import { scratchFolder } from '../../testkit/scratch.ts';

// Huge output must not exhaust the service. http.test.ts sends 200 MB at the stream that all of these write to.
// phone.test.ts peeks at an endless line, and starts with a very large journal.

const NEVER = new Promise(() => {});

/** An agent whose "herdr" runs this script in place of observing it. */
function agentThatPrints(script) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'herdr'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const run = { pane: { paneId: 'w1:p1', terminalId: 'term_1' }, process: { pid: process.pid } };
  const herdr = { socket: join(folder, 'none') };
  return {
    runHerdr: new HerdrCli(join(folder, 'herdr')).forSession('default'),
    measureTerminal: async () => undefined,
    herdr,
    run,
    pid: process.pid,
  };
}

function untilTestEnds() {
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  return ended.signal;
}

const frame = (full) =>
  JSON.stringify({ type: 'terminal.frame', width: 80, height: 24, full, bytes: 'A'.repeat(20_000) });

test("a terminal's viewer that stops reading is sent under 1 MB of 200, and starts again from a full frame", async () => {
  const agent = agentThatPrints(`echo '${frame(true)}'; yes '${frame(false)}' | head -n 10000`);
  const frames = [];
  let reading = Promise.withResolvers();
  const emit = ({ full }) => frames.push(full) && reading.promise;
  void followTerminal(async () => agent, emit, untilTestEnds());
  await expect.poll(() => frames.length).toBeGreaterThan(25);
  await sleep(500);
  const sent = frames.length;
  expect(sent * 20_000).toBeLessThan(1_000_000);
  reading.resolve();
  reading = Promise.withResolvers();
  await expect.poll(() => frames[sent]).toBe(true);
});

test('one endless line from herdr ends the view', async () => {
  const agent = agentThatPrints('yes | tr -d "\\n"');
  await expect(
    followTerminal(
      async () => agent,
      () => NEVER,
      untilTestEnds(),
    ),
  ).rejects.toMatchObject({ code: 'limit_exceeded' });
});

test('a viewer that never reads a very large journal is handed one page of it', async () => {
  const store = new Store(join(scratchFolder(), 'store'));
  onTestFinished(() => store.close());
  store.run(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)
    INSERT INTO journal (at, type, data) SELECT '', 'alert', '{}' FROM n`);
  const journal = new Journal(store);
  const [pages, read] = [[], journal.read.bind(journal)];
  journal.read = (since) => pages[pages.push(read(since)) - 1];
  void journalOperations(journal).events.watch({ since: 0, follow: true }, () => NEVER, { signal: untilTestEnds() });
  await sleep(10);
  journal.append('alert', {});
  await sleep(10);
  expect(pages.map(({ length }) => length)).toEqual([500]);
});

test('a repeated error is logged once, and then as a count each minute and at the end', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const places = findPlaces({ CLANKIE_HOME: scratchFolder() });
  const { log, close } = openLog(places);
  const fail = (why, times = 1) => {
    for (let count = 0; count < times; count++) log.error({ err: new Error(why) }, 'cannot capture');
  };
  fail('gone', 1000);
  fail('rare');
  vi.advanceTimersByTime(60_000);
  fail('gone', 5);
  fail('rare');
  await close();
  const lines = readFileSync(places.log, 'utf8').trim().split('\n');
  expect(lines.map((line) => JSON.parse(line)).map(({ err, repeated }) => [err.message, repeated])).toEqual([
    ['gone', undefined],
    ['rare', undefined],
    ['gone', 999],
    ['rare', undefined],
    ['gone', 5],
  ]);
});
