import { expect } from 'vitest';
import { FAR, times, tryLimit } from '../../testkit/limits.ts';
import { createWorld } from '../../testkit/world.ts';
import { addMessages } from '../captain/support.ts';
import { createCrowd } from '../census/support.ts';
import { inTerminal, openConsole } from './support.ts';

const EARLIER = '`clankie history` has the earlier messages.';
const GREETING = 'Ask "who needs me?"';
// All that the console holds is on the screen at once.
const TALL = { columns: 124, rows: 4000 };

const messages = (count, length) => times(count, (at) => `(${at})`.padEnd(length, ' word').replace(/ $/, 'x'));
const numbersIn = (text) => [...text.matchAll(/^ *\((\d+)\)/gm)].map(([, number]) => Number(number));

/** Opens the console on a conversation that holds just these messages. */
async function openOn(world, texts) {
  await world.clankie.client.call('conversation.remove', { conversation: 'main' }).catch(() => {});
  addMessages(world.clankie, 'main', texts);
  const tmux = await openConsole(world, TALL);
  return { tmux, screen: await tmux.see(`(${texts.length - 1})`, 'mock/m') };
}

/** `count` messages fill the console. One more, or far more, leave the newest, and `history` has the others. */
async function tryFilling(count, length) {
  const world = await createWorld();
  const full = await openOn(world, messages(count, length));
  expect(numbersIn(full.screen)).toEqual(times(count, Number));
  expect(full.screen).toContain(GREETING);
  await full.tmux.enter('hello');
  expect(numbersIn(await full.tmux.see(EARLIER, /^ +ok$/m))).not.toContain(0);
  await full.tmux.hangUp();

  const { screen } = await openOn(world, messages(count * FAR, length));
  expect(numbersIn(screen)).toEqual(times(count, (at) => count * (FAR - 1) + at));
  expect(screen).toContain(EARLIER);
  expect(await readHistory(world.clankie)).toEqual(times(count * FAR, Number));
}

/** Reads back to the start, by the option that each page names. */
async function readHistory(clankie, more = []) {
  const { stdout, stderr } = await clankie.run(['history', '--limit', '1000', ...more]);
  const before = /--before \d+/.exec(stderr)?.[0].split(' ');
  return [...(before ? await readHistory(clankie, before) : []), ...numbersIn(stdout)];
}

inTerminal('the console', () => {
  tryLimit('consoleMessages', 'it shows the newest, and history has the older ones', (limit) => tryFilling(limit, 10));

  tryLimit('consoleCharacters', 'it shows the newest that fit, and history has the older ones', (limit) =>
    tryFilling(10, limit / 10),
  );

  tryLimit('consoleMessageCharacters', 'a longer message is cut, and it says where the rest is', async (limit) => {
    const REST = 'has the rest.';
    const reply = (length) => `${'(0) a'.padEnd(length - 5, ' word')} done`;
    const world = await createWorld({ script: () => reply(limit * FAR) });
    const { tmux } = await openOn(world, [reply(limit)]);
    expect(await tmux.see(/ done$/m)).not.toContain(REST);

    await tmux.enter('more');
    const cut = (await tmux.see(REST)).split('› more')[1];
    expect(cut.split('…')[0].trim().replace(/\s+/g, ' ')).toBe(reply(limit * FAR).slice(0, limit - 1));
    expect((await world.clankie.json(['history'])).messages.at(-1).text).toBe(reply(limit * FAR));
    await tmux.hangUp();

    // The service sends only a few that are so long, though the console has room for more of them once they are cut.
    expect((await openOn(world, messages(5, limit * FAR))).screen).toContain(EARLIER);
  });

  tryLimit('consoleAgents', '/fleet says how many it left out', async (limit) => {
    const crowd = await createCrowd();
    const tmux = await openConsole(crowd, { rows: limit * 3 });
    async function list(count, last) {
      await crowd.grow(count);
      await tmux.see(`${count} unknown`);
      await tmux.enter('/fleet');
      const report = (await tmux.see(`${count} agents in session`, last)).split(`${count} agents in session`)[1];
      return [report.match(/^ +unknown /gm).length, /and \d+ more.*/.exec(report)?.[0]];
    }
    expect(await list(limit, new RegExp(`(^ +unknown .*\\n){${limit}}`, 'm'))).toEqual([limit, undefined]);
    expect(await list(limit * FAR, 'lists them all.')).toEqual([
      limit,
      `and ${limit * (FAR - 1)} more: \`clankie fleet\` lists them all.`,
    ]);
    expect((await crowd.clankie.json(['fleet'])).agents).toHaveLength(limit * FAR);
  });
});
