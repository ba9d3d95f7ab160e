import { expect } from 'vitest';
import { FAR, times, tryLimit } from '../../testkit/limits.ts';
import { isWoken } from '../../testkit/wakes.ts';
import { createWorld } from '../../testkit/world.ts';
import { fillStore, have, obeying, untilHandled, wakesOf } from './support.ts';

/** Stores wakes, as that many agents would by finishing during one turn. Gives the lines of each turn that they begin. */
async function wakeWith({ clankie, model }, news) {
  await clankie.client.call('pause', {});
  await clankie.client.call('ask', { text: 'wait' });
  model.requests.length = 0;
  const rows = news.map((each) => [each.agent, JSON.stringify(each)]);
  fillStore(clankie, "INSERT INTO wakes (conversation, subject, news) VALUES ('main', ?, ?)", rows);
  await clankie.client.call('unpause', {});
  await expect.poll(async () => (await clankie.client.call('usage', {})).wakes_waiting, { timeout: 170_000 }).toBe(0);
  return wakesOf(model);
}

const finishes = (count, more = () => {}) =>
  times(count, (at) => ({ agent: `agent${at}`, outcome: 'finished', ...more(at) }));

tryLimit('wakesPerTurn', 'the rest get the next turn, in order and once', async (limit) => {
  const world = await createWorld({ session: null });
  expect(await wakeWith(world, finishes(limit))).toEqual([finishes(limit)]);
  const turns = await wakeWith(world, finishes(limit * FAR));
  expect(turns.map(({ length }) => length)).toEqual(times(FAR, () => limit));
  expect(turns.flat()).toEqual(finishes(limit * FAR));
});

tryLimit('wakeCharacters', 'answers are cut, then left out, and wakes that still do not fit wait', async (limit) => {
  const world = await createWorld({ session: null });
  async function linesFor(news) {
    const lines = (await wakeWith(world, news)).flat();
    const summaries = world.model.requests
      .filter(isWoken)
      .map(({ lastUserText }) => /.*<\/wake>/s.exec(lastUserText)[0]);
    expect(Math.max(...summaries.map(({ length }) => length))).toBeLessThanOrEqual(limit);
    expect(lines.map(({ agent }) => agent)).toEqual(news.map(({ agent }) => agent));
    return lines;
  }
  const answer = (length) => ({ answer: `${'begin'.padEnd(length - 3, '.')}end` });

  const full = finishes(3, () => answer(limit / 3 - 120));
  expect(await linesFor(full)).toEqual(full);
  for (const line of await linesFor(finishes(FAR, () => answer(limit))))
    expect(line.answer).toMatch(/^begin\.+…\.+end$/);

  const remote = (at) => ({
    ...answer(limit),
    prompt: `r_${at}`.padEnd(14, '0'),
    agent: `ssh/${'build-server-'.repeat(4)}/default/w${at}:p1`,
    delivery_state: 'not_delivered',
    reason: 'machine_removed',
    outcome: 'interrupted',
  });
  expect((await linesFor(finishes(25, remote)))[0]).not.toHaveProperty('answer');
});

tryLimit(
  'watches',
  'a prompt or an agent more is refused, and each that was taken wakes the captain',
  async (limit) => {
    const { clankie, model, herdr } = await createWorld({ script: obeying() });
    const agents = await herdr.addFakes(6, (at) => ({ name: `a${at}`, kind: 'amp', status: 'working' }));
    async function results(...tools) {
      await have(clankie, ...tools);
      return model.requests
        .at(-1)
        .toolResults.slice(-tools.length)
        .map((text) => JSON.parse(text.split('\n')[0]));
    }
    const tell = (at) => ['tell', { target: `a${at % agents.length}`, text: `${at}`, wait: true, timeout: 0.001 }];
    const watch = (target, until) => ['watch', { target, until }];

    expect(await results(watch('a0'))).toMatchObject([{ watching: true }]);
    const taken = (await results(...times(limit - 1, tell))).flatMap(({ id }) => id ?? []);
    expect(taken).toHaveLength(limit - 1);
    const refusals = (await results(...times(FAR, tell), watch('a1'))).map(({ error }) => error);
    expect(new Set(refusals.map(({ code, message }) => `${code}: ${message}`))).toEqual(
      new Set([`limit_exceeded: The captain waits for ${limit} prompts and agents already.`]),
    );
    // Changing a watch takes no more room, and the owner's own prompts take none.
    expect(await results(watch('a0', 'exit'))).toMatchObject([{ watching: true }]);
    expect(await clankie.client.call(...tell(0))).toMatchObject({ delivery_state: 'queued' });

    for (const { pane_id } of agents) await herdr.call('pane.close', { pane_id });
    const heard = () =>
      wakesOf(model)
        .flat()
        .map(({ prompt, agent }) => prompt ?? agent);
    await expect.poll(heard, { timeout: 300_000 }).toHaveLength(limit);
    await untilHandled(clankie);
    expect(heard().sort()).toEqual(['a0', ...taken].sort());
  },
);
