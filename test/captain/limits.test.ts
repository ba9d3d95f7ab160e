import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { codeOf, FAR, times, tryLimit } from '../../testkit/limits.ts';
import { createWorld } from '../../testkit/world.ts';
import { addMessages, createStillWorld, endingOf, have, obeying, startTurn } from './support.ts';

const shared = await createWorld({ session: null, script: obeying(), onEnd: afterAll });

tryLimit('transcriptMessages', 'the oldest go, and history reaches all that are kept', async (limit) => {
  const { clankie, clock } = await createStillWorld();
  for (const [name, count] of Object.entries({ full: limit, over: limit * FAR })) {
    addMessages(clankie, name, times(count - 2, String));
    await clankie.ask('last', '--conversation', name);
  }
  async function readAll(conversation, before = undefined) {
    const page = await clankie.client.call('conversation.history', { conversation, limit: 1000, before });
    return page.has_earlier ? [...(await readAll(conversation, page.messages[0].id)), ...page.messages] : page.messages;
  }
  await clock.skip(3_600_000);

  for (const [name, first] of Object.entries({ over: limit * (FAR - 1), full: 0 })) {
    const kept = await readAll(name);
    expect(kept.map(({ text }) => text)).toEqual([...times(limit - 2, (at) => `${first + at}`), 'last', 'ok']);
    const oldest = await clankie.run(['history', '--conversation', name, '--before', `${kept[2].id}`]);
    expect(oldest).toMatchObject({ stdout: `${first}\n${first + 1}`, stderr: '' });
  }
});

tryLimit(
  'transcriptToolCharacters',
  "a tool's input and output are cut for you, and not for the model",
  async (limit) => {
    const { clankie, model, sandbox } = shared;
    const inputOf = (size) => ({ path: 'note', content: 'i'.repeat(size - '{"path":"note","content":""}'.length) });
    const [full, over] = ['o'.repeat(limit), `${'o'.repeat(99)}\n`.repeat((limit * 10) / 100)];
    for (const [name, text] of Object.entries({ full, over })) writeFileSync(join(sandbox.home, name), text);
    const writes = [limit, limit * FAR].map((size) => ['write', inputOf(size)]);
    await have(clankie, ...writes, ['read', { path: 'full' }], ['read', { path: 'over' }]);

    const tools = (await clankie.json(['history'])).messages.filter(({ tool }) => tool);
    const cut = (text) => `${text.slice(0, limit - 1)}…`;
    const inputs = writes.map(([, input]) => JSON.stringify(input));
    expect(tools.slice(0, 2).map(({ tool }) => tool.input)).toEqual([inputs[0], cut(inputs[1])]);
    expect(tools.slice(2).map(({ text }) => text)).toEqual([full, cut(over)]);
    expect(model.requests.at(-1).toolResults.slice(2)).toEqual([full, over]);
  },
);

tryLimit('requestsPerTurn', 'a turn that would never end is stopped, and can be told to go on', async (limit) => {
  const { clankie, model } = await createWorld({ session: null });
  const step = { tools: [{ name: 'decisions' }] };
  model.script = () => (model.requests.length < limit ? step : 'done');
  expect((await clankie.ask('work', '--conversation', 'full')).reply).toBe('done');

  model.script = () => step;
  expect(await clankie.failure(['ask', 'work'])).toMatchObject({
    code: 'limit_exceeded',
    message: `The turn was stopped after ${limit} model calls.`,
  });
  expect(model.requests).toHaveLength(limit * 2);
  model.script = () => 'done';
  expect((await clankie.ask('go on')).reply).toBe('done');
  expect(model.requests.at(-1).toolResults).toHaveLength(limit);
});

tryLimit(
  'catchUpCharacters',
  'the newest unheard messages are repeated, and the model is told of more',
  async (limit) => {
    const { clankie, model, sandbox } = shared;
    const folder = join(sandbox.home, 'work');
    /** Each turn fails before the model has it, since its folder is gone. */
    async function noteAfter(conversation, texts) {
      const ask = (text, more) => clankie.client.call('ask', { text, conversation, ...more });
      mkdirSync(folder, { recursive: true });
      await ask('begin', { workspace: folder });
      rmSync(folder, { recursive: true });
      for (const text of texts) expect(await codeOf(ask(text))).not.toBe('accepted');
      mkdirSync(folder);
      await ask('and now?');
      return model.requests.at(-1).userTexts.find((text) => text.startsWith('<note'));
    }
    const MORE = '`clankie history` has';
    const messages = (count) => times(count, (at) => `(${at})`.padEnd(limit / 4 - 100, 'x'));

    const whole = await noteAfter('full', messages(4));
    expect(whole.match(/\(\d+\)x+/g)).toEqual(messages(4));
    expect(whole).not.toContain(MORE);

    const many = await noteAfter('many', messages(4 * FAR));
    expect(many.match(/\(\d+\)x+/g).slice(-4)).toEqual(messages(4 * FAR).slice(-4));
    // Quoted for the model, each of these characters takes six.
    const long = await noteAfter('long', ['<'.repeat(limit * 10)]);
    for (const note of [many, long]) {
      expect(note).toContain(MORE);
      expect(note.length).toBeLessThan(limit + 200);
    }
    expect(long.length).toBeGreaterThan(limit * 0.9);
  },
);

tryLimit('continuations', 'a turn outlives that many crashes, and after one more is given up', async (limit) => {
  const { clankie, model } = await createWorld({ session: null });
  const triesOf = (name) => model.requests.filter(({ userTexts }) => userTexts[0].startsWith(name)).length;
  model.script = ({ userTexts }) =>
    userTexts[0].startsWith('unlucky') && triesOf('unlucky') > limit ? 'done' : new Promise(() => {});
  const [unlucky, poison] = [await startTurn(clankie, 'unlucky', 'a'), await startTurn(clankie, 'poison', 'b')];
  for (let count = 1; count <= limit + 1; count++) {
    await expect.poll(() => ['unlucky', 'poison'].map(triesOf)).toEqual([count, count]);
    if (count > limit) expect(await endingOf(clankie, unlucky)).toMatchObject({ reply: 'done' });
    await clankie.kill().then(() => clankie.start());
  }
  expect(await endingOf(clankie, poison)).toMatchObject({ error: { code: 'turn_cut_short' } });
  expect(triesOf('poison')).toBe(limit + 1);
});
