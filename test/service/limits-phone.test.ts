import { afterAll, expect, onTestFinished } from 'vitest';
import { WebClient } from '../../src/client/web-client.ts';
import { createClock } from '../../testkit/clock/index.ts';
import { codeOf, FAR, times, tryLimit } from '../../testkit/limits.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';

const clock = await createClock({ onEnd: afterAll });
const { clankie } = await createWorld({ herdr: false, env: clock.env, onEnd: afterAll });
const { url } = await clankie.client.call('status', {});
await clock.hold();

const openCodes = (count) => Promise.all(times(count, async () => (await clankie.client.call('client.pair', {})).code));
const pair = (code) => codeOf(new WebClient(url, () => undefined).pair(code));

/** A paired page, and an agent for it to watch. */
async function createViewing() {
  const { clankie, herdr } = await createWorld();
  const agent = await herdr.addFake({ name: 'one' });
  await until('the agent to be seen', async () => (await clankie.fleet()).agents.length === 1);
  const { url, code } = await clankie.client.call('client.pair', { local: true });
  const { origin } = new URL(url);
  const { token } = await new WebClient(origin, () => undefined).pair(code);
  return { herdr, agent, terminal_id: agent.terminal_id, page: new WebClient(origin, () => token) };
}

tryLimit('pairingSeconds', 'a code works to the end of its life, and not after', async (limit) => {
  const [early, late, later] = await openCodes(3);
  await clock.skip(limit * 1000 - 1);
  expect(await pair(early.toLowerCase().replaceAll('0', 'o').replaceAll('1', 'l'))).toBe('accepted');
  await clock.skip(1);
  expect(await pair(late)).toBe('pairing_failed');
  await clock.skip(limit * 1000 * FAR);
  expect(await pair(later)).toBe('pairing_failed');
});

tryLimit('pairingTries', 'that many wrong codes void every open one, and none that is made later', async (limit) => {
  const mistype = async (count) =>
    expect(await Promise.all(times(count, () => pair('wrong')))).toEqual(times(count, () => 'pairing_failed'));
  const [lucky, ...voided] = await openCodes(3);
  await mistype(limit - 1);
  expect(await pair(lucky)).toBe('accepted');
  await mistype(1);
  for (const code of voided) expect(await pair(code)).toBe('pairing_failed');

  await mistype(limit * FAR);
  const [fresh] = await openCodes(1);
  await mistype(limit - 1);
  expect(await pair(fresh)).toBe('accepted');
});

tryLimit('terminalViewers', 'that many are live, and more are refused until one closes', async (limit) => {
  const { herdr, agent, terminal_id, page } = await createViewing();
  function open() {
    const closing = new AbortController();
    const viewer = { screen: '', close: () => closing.abort() };
    onTestFinished(viewer.close);
    async function follow(onFrame) {
      for await (const { bytes } of page.watch('terminal.watch', { terminal_id }, { signal: closing.signal })) {
        viewer.screen += atob(bytes);
        onFrame(viewer);
      }
    }
    return new Promise((resolve, reject) => follow(resolve).catch(reject));
  }
  const viewers = await Promise.all(times(limit, open));
  const refusals = await Promise.all(times(limit * (FAR - 1), () => open().catch(({ message }) => message)));
  expect(new Set(refusals)).toEqual(new Set([`${limit} live terminals are open.`]));
  await herdr.call('pane.send_text', { pane_id: agent.pane_id, text: 'Z' });
  await expect.poll(() => viewers.filter(({ screen }) => screen.includes('Z'))).toHaveLength(limit);

  viewers[0].close();
  await expect.poll(() => codeOf(open())).toBe('accepted');
  expect(await codeOf(open())).toBe('limit_exceeded');
});

tryLimit('terminalInputBytes', 'that much arrives whole, typed or pasted, and of more nothing', async (limit) => {
  const { agent, terminal_id, page } = await createViewing();
  const type = (stroke) => page.call('terminal.type', { terminal_id, ...stroke });
  const texts = ['é'.repeat(limit / 2), 'Two\nlines'.padEnd(limit, '.')];
  for (const text of texts) {
    for (const more of [`${text}.`, text.repeat(FAR)])
      await expect(type({ text: more })).rejects.toThrow(`At most ${limit} bytes can be typed in one go.`);
    await type({ text });
    await type({ key: 'enter' });
  }
  await expect.poll(agent.submissions).toEqual(texts);
});
