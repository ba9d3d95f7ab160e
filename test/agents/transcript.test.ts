import { appendFileSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { MAX_LINE_BYTES } from '../../src/agents/records/transcript.ts';
import { localHost } from '../../src/hosts/local.ts';
import { createStore, entriesOf, readAll, recordPath, scratch, storyOf, toLines } from './fixtures.ts';

const pi = kindOf('pi');
const newSource = () => ({ conversation: 'c', path: join(scratch(), 'c.jsonl') });
const entry = (message) => ({ type: 'message', id: 'id', timestamp: '2026-01-01T00:00:00Z', message });
const turn = (content) => toLines(entry({ role: 'user', content }), entry({ role: 'assistant', stopReason: 'stop' }));
const withoutProgress = (steps) => steps.filter(({ type }) => type !== 'progress');

/** The same shape with some values swapped for others of any type. */
const spoil = (value, random) => {
  if (random(fc.nat, 12) === 0) return random(fc.jsonValue, { maxDepth: 1 });
  if (Array.isArray(value)) return value.map((item) => spoil(item, random));
  if (!value || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, spoil(field, random)]));
};

function expectWellFormed(steps) {
  for (const step of steps) {
    if (step.type === 'usage')
      expect(step.input + step.output + step.cache_read + step.cache_write).toBeGreaterThanOrEqual(0);
    else expect(step.at).toBeGreaterThanOrEqual(0);
    if (step.type === 'prompt') expect([typeof step.id, typeof step.text]).toEqual(['string', 'string']);
  }
}

describe.for(['pi', 'claude', 'codex', 'gemini', 'qwen', 'omp'])('%s', (name) => {
  const kind = kindOf(name);
  const whole = readFileSync(recordPath(name));

  test('gives the same steps wherever the writes are torn', async () => {
    const { steps } = await readAll(kind, { path: recordPath(name) });
    const ids = steps.filter(({ type }) => type === 'prompt').map(({ id }) => id);
    expect(new Set(ids).size).toBe(ids.length);

    const source = newSource();
    const property = fc.asyncProperty(
      fc.array(fc.nat(whole.length), { minLength: 40, maxLength: 80 }),
      async (cuts) => {
        const seen = [];
        let cursor = '';
        for (const cut of [...cuts.sort((a, b) => a - b), whole.length]) {
          writeFileSync(source.path, whole.subarray(0, cut));
          const reading = await readAll(kind, source, cursor);
          expect(reading).toMatchObject({ recognised: true, restarted: false });
          seen.push(...reading.steps);
          cursor = reading.cursor;
        }
        expect(withoutProgress(seen)).toEqual(withoutProgress(steps));
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 8 });
  });

  test('goes on from the end cursor at any line as if it had read from the start', async () => {
    const source = newSource();
    const all = withoutProgress((await readAll(kind, { path: recordPath(name) })).steps);
    for (let cut = whole.indexOf(10); cut >= 0; cut = whole.indexOf(10, cut + 1)) {
      writeFileSync(source.path, whole.subarray(0, cut + 1));
      const before = await readAll(kind, source);
      const cursor = await kind.endCursor(localHost, source);
      writeFileSync(source.path, whole);
      expect(withoutProgress([...before.steps, ...(await readAll(kind, source, cursor)).steps])).toEqual(all);
    }
  });

  test('says so when the format is not its own', async () => {
    // omp has kept pi's format.
    const own = name === 'omp' ? 'pi' : name;
    for (const other of ['pi', 'claude', 'codex', 'opencode'].filter((other) => other !== own)) {
      expect(await readAll(kind, { path: recordPath(other) })).toMatchObject({ steps: [], recognised: false });
    }
  });

  test('never throws on damaged records or a damaged cursor', async () => {
    const source = newSource();
    const entries = entriesOf(name).slice(0, 25);
    const property = fc.asyncProperty(fc.gen(), fc.uint8Array(), fc.json(), async (random, noise, cursor) => {
      writeFileSync(source.path, toLines(...entries.map((one) => spoil(one, random))));
      appendFileSync(source.path, noise);
      expectWellFormed((await readAll(kind, source)).steps);
      expectWellFormed((await readAll(kind, source, cursor)).steps);
    });
    await fc.assert(property, { seed: 4, numRuns: 30 });
  });
});

test("never throws on damaged rows in OpenCode's store", async () => {
  const path = join(scratch(), 'opencode.db');
  const put = createStore(path);
  const rows = entriesOf('opencode');
  const source = { path, conversation: rows.find(({ parent_id }) => parent_id === null).id };
  const property = fc.asyncProperty(fc.gen(), async (random) => {
    for (const row of rows.filter(({ data }) => data))
      put({ ...row, data: JSON.stringify(spoil(row.data, random)).slice(random(fc.nat, 20) === 0 ? 1 : 0) });
    expectWellFormed((await readAll(kindOf('opencode'), source)).steps);
  });
  await fc.assert(property, { seed: 4, numRuns: 20 });
});

test('starts again when the file is cut or replaced, and waits while it is gone', async () => {
  const source = newSource();
  writeFileSync(source.path, turn('first'));
  const { cursor } = await readAll(pi, source);
  for (const text of ['1', 'other', 'a much longer one']) {
    writeFileSync(source.path, turn(text));
    const reading = await pi.read(localHost, source, cursor);
    expect([reading.restarted, storyOf(reading.steps)]).toEqual([true, [`prompt ${text}`, 'finished']]);
  }
  rmSync(source.path);
  expect(await pi.read(localHost, source, cursor)).toMatchObject({ steps: [], cursor, restarted: false });
});

test('reads a file of hundreds of megabytes in bounded parts, and its tail without the rest', async () => {
  const source = newSource();
  const long = '😀'.repeat(700_000);
  writeFileSync(source.path, turn('first') + turn(long));
  // A hole reads as one endless line, and takes no room on the disk.
  truncateSync(source.path, 300_000_000);
  appendFileSync(source.path, `\n${turn('filler').repeat(10_000)}${turn('last')}`);
  const sizes = [];
  const host = {
    ...localHost,
    async readPart(...args) {
      const bytes = await localHost.readPart(...args);
      sizes.push(bytes.length);
      return bytes;
    },
  };

  const tail = await pi.tail(host, source);
  expect(storyOf(tail.steps)).toEqual(['prompt last', 'finished']);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(300_000);

  const { steps, cursor } = await readAll(pi, source, '', host);
  const prompts = steps.filter(({ type }) => type === 'prompt').map(({ text }) => text);
  expect([prompts.length, prompts[1] === long, prompts.at(-1)]).toEqual([10_003, true, 'last']);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(MAX_LINE_BYTES);
  expect(cursor).toBe(tail.cursor);
  expect(JSON.parse(cursor).offset).toBe(statSync(source.path).size);
});
