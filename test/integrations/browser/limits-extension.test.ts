import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { encodeFrame, readFrames } from '../../../src/cli/extension/frames.ts';
import { readPid } from '../../../src/control/status.ts';
import { sendSignal } from '../../../src/hosts/signal.ts';
import { FAR, tryLimit } from '../../../testkit/limits.ts';
import { until } from '../../../testkit/until.ts';
import { createWorld } from '../../../testkit/world.ts';
import { see } from '../../web/support.ts';
import { addChatTester } from './chat-tester.ts';
import { boxOf, CHROMIUM, startExtension } from './support.ts';

async function openOffice() {
  const world = await createWorld();
  const tester = addChatTester(world);
  return { ...world, tester, shop: await tester.open('shop') };
}

tryLimit('nativeAnswerBytes', 'an error goes in place of an answer or a state, and the host goes on', async (limit) => {
  const { clankie, tester, shop } = await openOffice();
  const { id: chat } = await tester.bind('claude.ai/wide', shop, {});
  const host = clankie.run(['extension', 'host'], { stdin: 'pipe', buffer: { stdout: false } });
  const frames = [];
  const reading = (async () => {
    for await (const frame of readFrames(host.stdout)) frames.push(frame);
  })();
  // No workspace has so long a label. One that has closed keeps what is stored.
  async function askWith(id, length) {
    const sql = "UPDATE browser_chats SET data = json_set(data, '$.closedAt', '2999', '$.workspace.label', ?)";
    tester.write(sql, 'x'.repeat(length));
    host.stdin.write(encodeFrame({ id, name: 'browser.set', input: { chat } }));
    return until('an answer', () => frames.find((frame) => frame.id === id));
  }
  const sizeOf = (frame) => Buffer.byteLength(JSON.stringify(frame));
  const untilState = (expected) =>
    expect.poll(() => frames.findLast(({ state }) => state)?.state).toMatchObject(expected);
  const error = { code: 'limit_exceeded', message: `A browser takes ${limit} bytes at a time.` };

  const room = limit - sizeOf(await askWith(1, 0));
  expect(sizeOf(await askWith(2, room))).toBe(limit);
  expect(await askWith(3, room + 1)).toMatchObject({ error });
  expect(await askWith(4, limit * FAR)).toMatchObject({ error });
  await untilState({ chats: [], problem: error });
  expect(await askWith(5, 1)).toMatchObject({ result: { label: 'x' } });
  await untilState({ chats: [{ label: 'x' }], problem: null });
  host.stdin.end();
  await reading;
  expect([(await host).exitCode, Math.max(...frames.map(sizeOf))]).toEqual([0, limit]);
});

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  async function openTab(switches) {
    const world = await openOffice();
    const browser = await startExtension(world);
    const talk = browser.sites.start('chat.deepseek.com');
    const { id: chat } = await world.tester.bind(talk.address, world.shop, switches);
    return { ...world, browser, talk, chat, page: await browser.visit(talk) };
  }

  tryLimit('chatTypingSeconds', 'a slower tab clears the box, gives it back, and sends it once', async (limit) => {
    const { tester, browser, talk, chat, page } = await openTab({ automatic: true });
    const evaluate = await enterContentScript(browser.context, page);
    await evaluate(`(${holdDate})()`);
    async function typeIn(ms, count) {
      await evaluate(`typingMs = ${ms}`);
      tester.owe(chat);
      await tester.call('browser.set', { chat });
      await expect.poll(() => talk.fromClankie().length).toBe(count);
      await tester.until(chat, { owed: 0, message: null });
      const { receipts } = await tester.call('receipt.list');
      return receipts.filter(({ operation }) => operation === 'browser.claim').map((each) => each.delivery_state);
    }
    expect(await typeIn(limit * 1000 - 1, 1)).toEqual(['delivered']);
    expect(await typeIn(limit * 1000 * FAR, 2)).toEqual(['delivered', 'not_delivered', 'delivered']);
    expect([talk.sends, await boxOf(page).inputValue(), browser.faults]).toEqual([2, '', []]);
  });

  tryLimit('chatCallSeconds', 'the popup says that there was no answer, and works again after', async (limit) => {
    const { clankie, tester, browser, chat, page } = await openTab({});
    // The popup can make a call as it opens, which must not be timed in real time.
    await until('the worker', () => browser.context.serviceWorkers().length > 0);
    const ends = [browser.context.pages()[0], ...browser.context.serviceWorkers()];
    await Promise.all([ends[0].addInitScript(holdLongTimers), ends[1].evaluate(holdLongTimers)]);
    const popup = await browser.popupOn(page);
    await see(popup, 'Nothing to tell.');
    const pid = readPid(clankie.places);
    const toggle = popup.getByLabel('Automatic messages');
    const untilCalls = (count) =>
      expect
        .poll(() => Promise.all(ends.map((end) => end.evaluate('held.size'))))
        .toSatisfy((sizes) => sizes.every((size) => Math.min(size, 1) === count));
    async function flipUnanswered(ms) {
      await untilCalls(0);
      sendSignal(pid, 'SIGSTOP');
      await toggle.click();
      await untilCalls(1);
      for (const end of ends) await end.evaluate(`skip(${ms})`);
    }

    await flipUnanswered(limit * 1000 - 1);
    // The host waits on a socket, whose time cannot be moved.
    await sleep(limit * 1000);
    sendSignal(pid, 'SIGCONT');
    await untilCalls(0);
    await expect.poll(() => toggle.isChecked()).toBe(true);
    expect(await popup.locator('.notice').allTextContents()).toEqual([]);

    await flipUnanswered(limit * 1000 * FAR);
    await see(popup, 'Clankie did not answer.');
    sendSignal(pid, 'SIGCONT');
    // The call had been sent, so the switch shows what became of it.
    await expect.poll(() => toggle.isChecked()).toBe(false);
    await toggle.click();
    await tester.until(chat, { automatic: true });
    expect([await popup.locator('.notice').count(), browser.faults]).toEqual([0, []]);
  });
});

/** Gives a way to run code beside the extension's script in a tab, which shares no globals with the page. */
async function enterContentScript(context, page) {
  const devtools = await context.newCDPSession(page);
  const worlds = [];
  devtools.on('Runtime.executionContextCreated', (event) => worlds.push(event.context));
  await devtools.send('Runtime.enable');
  const { id } = await until('the script', () => worlds.find(({ origin }) => origin.startsWith('chrome-extension:')));
  return (expression) => devtools.send('Runtime.evaluate', { expression, contextId: id });
}

/** Time passes only when something is next typed, and then by `typingMs`. */
function holdDate() {
  let now = Date.now();
  Date.now = () => now;
  addEventListener('input', () => {
    now += globalThis.typingMs;
    globalThis.typingMs = 0;
  });
}

/** Timers of 10 s or more fire only if one `skip` is as long. */
function holdLongTimers() {
  const [set, clear, held] = [setTimeout, clearTimeout, new Map()];
  Object.assign(globalThis, {
    held,
    setTimeout(act, ms) {
      if (!(ms >= 10_000)) return set(act, ms);
      const id = set(() => {});
      held.set(id, { act, ms });
      return id;
    },
    clearTimeout: (id) => held.delete(id) || clear(id),
    skip(length) {
      for (const [id, { act, ms }] of held) if (ms <= length && held.delete(id)) act();
    },
  });
}
