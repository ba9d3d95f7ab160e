import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { localHost } from '../../src/hosts/local.ts';
import { createStore, entriesOf, readAll, scratch, storyOf, totalOf } from './fixtures.ts';

const kind = kindOf('opencode');
// A store that OpenCode 1.19.5 wrote one session to, and that 2.2.5 then upgraded and wrote another to.
const ROWS = entriesOf('opencode-upgraded');
const [OLD, NEW] = ROWS.filter(({ table }) => table === 'session_v2').map(({ id }) => id);
const LATER = Math.max(...ROWS.map((row) => row.time_created ?? 0));
const DONE = { finish: 'stop', time: { completed: LATER }, content: [{ type: 'text', text: 'Yes.' }] };

function open(conversation, versions, rows = []) {
  const source = { conversation, path: join(scratch(), 'opencode.db') };
  const put = createStore(source.path, versions);
  rows.forEach(put);
  let cursor = '';
  const nextSteps = async () => {
    const reading = await readAll(kind, source, cursor);
    expect(reading.recognised).toBe(true);
    cursor = reading.cursor;
    return reading.steps;
  };
  const message = (seq, type, data) =>
    put({
      table: 'session_message',
      id: `m${seq}`,
      session_id: conversation,
      seq,
      type,
      time_created: LATER + seq,
      data,
    });
  return { source, put, message, nextSteps, next: async () => storyOf(await nextSteps()) };
}

test("tells OpenCode 2's turns, beside the tables that version 1 left", async () => {
  const { source, nextSteps } = open(NEW, [1, 2], ROWS);
  const steps = await nextSteps();
  const result = expect.stringMatching(/^finished Result: /);
  expect(storyOf(steps)).toEqual([
    ...['prompt run a', result, 'prompt run b', 'interrupted?', 'prompt ask', result],
    ...['prompt hang', 'finished? Begun.\n\nStill going', 'prompt steer me', 'finished Done.'],
    ...['prompt hang', 'interrupted Begun.\n\nStill going', 'prompt fail', 'provider_error Scripted refusal'],
    ...['prompt limit', 'interrupted', expect.stringContaining('"background":true'), result, 'finished Done.'],
    // A compaction and a shell command of the owner's came before this.
    ...['prompt a\nb\nc\nd\ne ', 'finished Done.'],
  ]);
  expect(steps.filter(({ background }) => background)).toMatchObject([
    { background: 'wakes', answer: expect.stringContaining('moved to the background') },
  ]);
  expect(totalOf(steps, 'output')).toBe(13 * 12);
  expect(storyOf((await kind.tail(localHost, source)).steps)).toEqual(['prompt a\nb\nc\nd\ne ', 'finished Done.']);
  expect((await readAll(kind, source, await kind.endCursor(localHost, source))).steps).toEqual([]);
});

test('follows an upgraded session into whichever version goes on with it, and repeats nothing', async () => {
  const { put, message, next } = open(OLD, [1, 2], ROWS);
  expect(await next()).toEqual(['prompt old one', 'finished Done.']);
  message(2, 'user', { text: 'in two' });
  message(3, 'assistant', DONE);
  message(4, 'idle', { outcome: 'succeeded' });
  expect(await next()).toEqual(['prompt in two', 'finished Yes.']);
  put({ table: 'message', id: 'm5', session_id: OLD, time_created: LATER + 5, data: { role: 'user' } });
  put({ table: 'part', id: 'p5', message_id: 'm5', data: { type: 'text', text: 'in one' } });
  expect(await next()).toEqual(['prompt in one']);
});

test("follows OpenCode 2's rows as they are filled in, and past a reply that a crash left open", async () => {
  const { put, message, next, nextSteps } = open('s', [2], [{ table: 'session_v2', id: 's' }]);
  expect(await next()).toEqual([]);
  message(1, 'user', { text: 'one' });
  message(2, 'assistant', {});
  put({ table: 'session_inbox', id: 'i', session_id: 's', type: 'user', enqueued_seq: 3, payload: { text: 'two' } });
  expect(await next()).toEqual(['prompt one', 'queued two']);
  expect(await nextSteps()).toEqual([]);
  put({ table: 'job', id: 'j', session_id: 's', time_created: LATER });
  message(2, 'assistant', DONE);
  expect(await nextSteps()).toMatchObject([{ answer: 'Yes.', provisional: true, background: 'wakes' }]);
  message(4, 'idle', { outcome: 'succeeded' });
  expect(await nextSteps()).toMatchObject([{ answer: 'Yes.', provisional: false, background: 'wakes' }]);

  message(5, 'assistant', {});
  message(6, 'assistant', 'not JSON');
  for (let seq = 7; seq < 127; seq += 2) {
    message(seq, 'user', { text: 'again' });
    message(seq + 1, 'idle', { outcome: 'failed', error: { message: 'Slow down', status: 429 } });
  }
  expect(await next()).toEqual(Array(60).fill(['prompt again', 'rate_limit Slow down']).flat());
});
