import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kindOf } from '../../src/agents/kinds.ts';
import { localHost } from '../../src/hosts/local.ts';
import { createStore, entriesOf, readAll, recordPath, scratch, storyOf, toLines, totalOf } from './fixtures.ts';

const SLOW = 'Slow answer.\n\nMore.';
const stepsIn = async (name) => (await readAll(kindOf(name.split('-')[0]), { path: recordPath(name) })).steps;
const settled = (steps) => storyOf(steps).filter((line) => !line.startsWith('finished?'));

test("tells pi's turns", async () => {
  const steps = await stepsIn('pi');
  expect(storyOf(steps)).toEqual([
    ...['prompt hello    there', 'finished All done.'],
    ...['prompt do it [cmd]', 'finished The step is finished.'],
    ...['prompt long [slow6]', `finished ${SLOW}`, 'prompt steer me', 'finished All done.'],
    ...['prompt long [slow30]', `interrupted ${SLOW}`],
    ...['prompt fail [e500]', expect.stringMatching(/^provider_error\? 500: /)],
    ...['prompt do it [cmd]', 'finished The step is finished.'],
  ]);
  expect([totalOf(steps, 'input'), totalOf(steps, 'output')]).toEqual([840, 84]);
});

test("tells Claude's turns, with one prompt for each submission however it was queued", async () => {
  const steps = await stepsIn('claude');
  expect(settled(steps)).toEqual([
    ...['prompt hello    there', 'finished All done.'],
    ...['prompt do it [cmd]', 'finished The step is finished.'],
    ...['prompt long [slow6]', 'queued queued one', `finished ${SLOW}`, 'prompt queued one', 'finished All done.'],
    ...['prompt long [slow30]', 'interrupted', 'prompt do it [cmd]', 'interrupted'],
    ...['prompt mid [custom]', 'queued taken mid-turn', 'prompt taken mid-turn', 'finished All done.'],
    ...[expect.stringContaining('<pasted_content'), 'finished All done.'],
    ...['prompt fail [e400]', 'provider_error API Error: 400 Scripted 400'],
    // The model's answer to a `!` command.
    'finished All done.',
    ...['prompt q [ask]', 'finished The step is finished.', 'prompt m [mute20]'],
  ]);
  // Twelve replies were completed, some of them on two lines.
  expect(totalOf(steps, 'output')).toBe(12 * 12);
});

test("does not end Claude's turn while a stop hook or a subagent keeps it going", async () => {
  expect(storyOf(await stepsIn('claude-hook'))).toEqual([
    ...['prompt hook', 'finished? All done.', 'finished? All done.', 'finished All done.'],
    ...['prompt s [mute3]', 'finished? Late.', 'finished Late.', 'prompt big [cmd]', 'interrupted'],
  ]);
  const steps = await stepsIn('claude-subagent');
  expect(settled(steps)).toEqual(['prompt delegate [custom]']);
  expect(steps.at(-1).type).toBe('progress');
});

test("tells Codex's turns", async () => {
  const steps = await stepsIn('codex');
  expect(storyOf(steps)).toEqual([
    ...['prompt hello\tthere', 'finished All done.', 'prompt do it [cmd]', 'finished The step is finished.'],
    ...['prompt long [slow6]', 'prompt steer me', 'finished All done.'],
    ...['prompt long [slow30]', 'interrupted', 'prompt do it [cmd]', 'interrupted'],
    ...['prompt fail [e429]', 'rate_limit exceeded retry limit, last status: 429 Too Many Requests'],
    ...['finished', 'prompt q [ask]', 'finished'],
  ]);
  expect([totalOf(steps, 'input'), totalOf(steps, 'output')]).toEqual([720, 72]);
});

// Each of the next three was given the same prompts.
const beginningWith = (hello) => [
  ...[`prompt ${hello}`, 'finished? All done.', 'prompt read @README.md for a@b.c', 'finished? All done.'],
  'prompt run touch marker.txt',
];
const STEERED = ['prompt slow', `finished? ${SLOW}`, 'prompt steer me', 'finished? All done.', 'prompt hang'];
const backgroundsOf = (steps) => steps.flatMap(({ background, answer }) => (background ? [background, answer] : []));

test("tells Gemini's turns, and counts a reply once however often it is written", async () => {
  const steps = await stepsIn('gemini');
  expect(storyOf(steps)).toEqual([
    ...[...beginningWith('hello\tthere'), 'finished? Running it.', 'finished? The step is finished.'],
    ...[...STEERED, 'interrupted'],
    ...['prompt run touch no.txt', 'finished? Running it.', 'interrupted'],
    ...['prompt run tail -f README.md', 'finished? Running it.', 'interrupted'],
    ...['prompt bg touch b; sleep 5', 'finished?', 'finished? The step is finished.'],
    ...['prompt fail 400', expect.stringMatching(/^provider_error .*Scripted 400/)],
    ...['prompt quota', expect.stringMatching(/^rate_limit .*Quota exceeded/)],
  ]);
  // A reply that turns out to call a tool is no ending.
  const afterCalls = steps.filter((_, at) => steps[at - 1]?.answer === 'Running it.');
  expect(afterCalls.map(({ type }) => type)).toEqual(['progress', 'progress', 'progress']);
  expect([totalOf(steps, 'input'), totalOf(steps, 'output')]).toEqual([1200, 120]);
  expect(backgroundsOf(steps)).toEqual(['unattended', 'The step is finished.']);
});

test("tells Qwen's turns, with each prompt as it was typed", async () => {
  const steps = await stepsIn('qwen');
  expect(storyOf(steps)).toEqual([
    ...[...beginningWith('hello\tthere'), 'finished? The step is finished.'],
    ...[...STEERED, 'interrupted? Begun.\n\nStill going'],
    ...['prompt run touch no.txt', 'interrupted?', 'prompt run tail -f README.md', 'interrupted?'],
    ...['prompt bg touch b; sleep 5', 'finished? The step is finished.', 'finished? All done.'],
    ...['prompt fail 400', 'provider_error? 400 Scripted 400'],
  ]);
  expect([totalOf(steps, 'input'), totalOf(steps, 'output')]).toEqual([1320, 132]);
  expect(backgroundsOf(steps)).toEqual(['wakes', 'The step is finished.']);
});

test("tells a limit from another error in Qwen's turn, and leaves out the errors of its own requests", async () => {
  const entry = entriesOf('qwen').at(-1);
  const withEvent = (changes) => ({
    ...entry,
    systemPayload: { uiEvent: { ...entry.systemPayload.uiEvent, ...changes } },
  });
  const path = join(scratch(), 'qwen.jsonl');
  writeFileSync(
    path,
    toLines(withEvent({ status_code: 429, error_message: 'Slow down' }), withEvent({ prompt_id: 'x' })),
  );
  expect(storyOf((await readAll(kindOf('qwen'), { path })).steps)).toEqual(['rate_limit? Slow down']);
});

test("tells omp's turns", async () => {
  const steps = await stepsIn('omp');
  expect(storyOf(steps)).toEqual([
    ...[...beginningWith('hello   there'), 'finished? The step is finished.'],
    ...[...STEERED, 'interrupted Begun.\n\nStill going'],
    ...['prompt run touch no.txt', 'finished? The step is finished.', 'prompt run tail -f README.md', 'interrupted'],
    ...['prompt bg sleep 5', 'finished? The step is finished.', 'finished? All done.'],
    ...['prompt fail 400', expect.stringMatching(/^provider_error\? 400 /)],
    ...['prompt fail 429', expect.stringMatching(/^rate_limit\? 429 /), 'interrupted'],
  ]);
  expect([totalOf(steps, 'input'), totalOf(steps, 'output')]).toEqual([1440, 144]);
  expect(backgroundsOf(steps)).toEqual(['wakes', 'The step is finished.']);
});

function openStore() {
  const path = join(scratch(), 'opencode.db');
  return { path, put: createStore(path), kind: kindOf('opencode') };
}

test("tells OpenCode's turns, without its subagent's or its summary", async () => {
  const { path, put, kind } = openStore();
  const rows = entriesOf('opencode');
  rows.forEach(put);
  const source = { path, conversation: rows.find(({ parent_id }) => parent_id === null).id };
  expect(storyOf((await readAll(kind, source)).steps)).toEqual([
    ...['prompt hello\tthere', 'finished All done.', 'prompt do it [cmd]', 'interrupted? Running it.'],
    ...['prompt long [slow6]', `finished ${SLOW}`, 'prompt queued one', 'finished All done.'],
    ...['prompt long [slow30]', `interrupted ${SLOW}`, 'prompt do it [cmd]', 'interrupted? Running it.'],
    ...['prompt fail [e400]', 'provider_error Scripted 400'],
    ...['prompt q [ask]', 'interrupted?', 'prompt two [custom]', 'interrupted?'],
    ...['prompt w [custom]', 'finished The step is finished.'],
    ...['prompt delegate [custom]', 'finished The step is finished.', 'prompt a\nb\tc\nd\ne ', 'finished All done.'],
  ]);
  expect(storyOf((await kind.tail(localHost, source)).steps)).toEqual(['prompt a\nb\tc\nd\ne ', 'finished All done.']);
  expect((await readAll(kind, source, await kind.endCursor(localHost, source))).steps).toEqual([]);
});

test("follows OpenCode's rows as they are filled in, and past a reply that a crash left open", async () => {
  const { path, put, kind } = openStore();
  const message = (n, data) => put({ table: 'message', id: `m${n}`, session_id: 's', time_created: n, data });
  const text = (n, text) => put({ table: 'part', id: `p${n}`, message_id: `m${n}`, data: { type: 'text', text } });
  const done = (parentID) => ({ role: 'assistant', parentID, finish: 'stop', time: { completed: 9 } });
  let cursor = '';
  const next = async () => {
    const reading = await readAll(kind, { path, conversation: 's' }, cursor);
    cursor = reading.cursor;
    return storyOf(reading.steps);
  };

  message(1, { role: 'user' });
  expect(await next()).toEqual([]);
  text(1, 'one');
  message(2, { role: 'assistant', parentID: 'm1' });
  message(3, { role: 'user' });
  text(3, 'two');
  expect(await next()).toEqual(['prompt one', 'queued two']);
  expect(await next()).toEqual([]);
  message(2, done('m1'));
  message(4, { role: 'assistant', parentID: 'm3' });
  expect(await next()).toEqual(['finished', 'prompt two']);

  for (let n = 5; n < 125; n += 2) {
    message(n, { role: 'user' });
    text(n, 'again');
    message(n + 1, done(`m${n}`));
  }
  expect(await next()).toEqual(['interrupted?', ...Array(60).fill(['prompt again', 'finished']).flat()]);
});

test("says so when OpenCode's store is of another shape", async () => {
  const reading = await kindOf('opencode').read(localHost, { path: recordPath('pi'), conversation: 's' }, '');
  expect(reading).toMatchObject({ steps: [], recognised: false, more: false });
});

test('makes a prompt as sent equal to the prompt as recorded, and to no other', () => {
  const { normalise } = kindOf('claude');
  const sent = 'a\t<pasted_content id="x"> b\r\n</pasted_content> \u200bz ';
  const recorded =
    '\n\n<pasted_content id="7e">\na    <\\pasted_content id="x"> b\n<\\/pasted_content> z\n</pasted_content id="7e">\n';
  expect(normalise(sent)).toBe(normalise(recorded));
  expect(normalise('a b')).not.toBe(normalise('ab'));
});
