import { expect } from 'vitest';
import { FAR, tryLimit } from '../../testkit/limits.ts';
import { censusesIn } from '../../testkit/world.ts';
import { createCrowd } from './support.ts';

tryLimit('censusCharacters', 'it names the agents that fit, and counts the rest', async (limit) => {
  const { clankie, model, grow } = await createCrowd();
  async function censusOf(count) {
    await grow(count);
    await clankie.json(['ask', 'who is there?', '--conversation', `of${count}`]);
    const [text] = censusesIn(model.requests.at(-1));
    expect(text.length).toBeLessThanOrEqual(limit);
    expect(text.length).toBeGreaterThan(limit * 0.9);
    return {
      named: text.match(/^- /gm).length,
      left: Number(/Left out for space: (\d+) unknown/.exec(text)?.[1] ?? 0),
    };
  }
  const { named, left } = await censusOf(1500);
  expect([named + left, left > named * 10]).toEqual([1500, true]);
  expect(await censusOf(named - 3)).toEqual({ named: named - 3, left: 0 });
});

tryLimit('peekCharacters', 'the end is kept, with truncated', async (limit) => {
  const { clankie, proxy } = await createCrowd();
  async function peekAt(text, lines = undefined) {
    const mend = proxy.rewrite(
      'pane.read',
      ({ result }) => void Object.assign(result.read, { text, truncated: false }),
    );
    return clankie.client.call('peek', { target: 'one', lines }).finally(mend);
  }
  const screen = (length) => `${'😀'.repeat(length / 2 - 2)}\nend`;
  expect(await peekAt(screen(limit))).toMatchObject({ text: screen(limit), truncated: false });
  for (const lines of [undefined, 1000])
    expect(await peekAt(screen(limit * FAR), lines)).toMatchObject({ text: `…${screen(limit - 2)}`, truncated: true });
});
