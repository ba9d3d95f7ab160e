import { expect } from 'vitest';
import { createClock } from '../../../testkit/clock/index.ts';
import { FAR, tryLimit } from '../../../testkit/limits.ts';
import { createWorld } from '../../../testkit/world.ts';
import { addChatTester, factsIn } from './chat-tester.ts';

const [SECOND, MINUTE] = [1000, 60_000];

async function openOffice() {
  const clock = await createClock();
  const world = await createWorld({ env: clock.env });
  const tester = addChatTester(world);
  return { ...world, clock, tester, shop: await tester.open('shop') };
}

/** What the extension is told without asking, which time alone must be able to change. */
function followFirstChat({ clankie, sandbox }) {
  const ended = new AbortController();
  sandbox.onDispose(() => ended.abort());
  let latest = {};
  void (async () => {
    for await (const { chats } of clankie.client.watch('browser.watch', {}, ended.signal)) [latest] = chats;
  })().catch(() => {});
  return (expected) => expect.poll(() => latest).toMatchObject(expected);
}

tryLimit('chatProgressMinutes', 'news waits that long after the last message, and then goes', async (limit) => {
  const world = await openOffice();
  const { herdr, clock, tester, shop } = world;
  await herdr.setStatus(await herdr.addFake({ name: 'builder', pane: shop.pane }), 'working');
  const { id: chat } = await tester.bind('claude.ai/eager', shop, { automatic: true, progress: true });
  await tester.until(chat, { agents: [{ status: 'working' }] });
  await clock.hold();
  tester.owe(chat);
  await tester.hear(chat);
  tester.owe(chat, 2);
  const untilTold = followFirstChat(world);
  await untilTold({ owed: 2, hold: 'busy' });

  await clock.skip(limit * MINUTE - 1);
  expect(await tester.view(chat)).toMatchObject({ hold: 'busy', due: false });
  await clock.skip(limit * MINUTE * FAR);
  await untilTold({ due: true });
  const text = await tester.hear(chat);
  expect([factsIn(text).length, text]).toEqual([2, expect.stringContaining('has made progress.')]);
  // The time that passed unused earns no second message.
  tester.owe(chat);
  expect(await tester.view(chat)).toMatchObject({ hold: 'busy', due: false });
});

tryLimit('chatJobMinutes', 'an older job runs on, holds nothing back, and its end is still told', async (limit) => {
  const world = await openOffice();
  const { clock, tester, shop } = world;
  const { id: chat } = await tester.bind('claude.ai/server', shop);
  const job = await tester.job(shop, 'sleep 600');
  await clock.hold();
  const findJob = async () => (await tester.call('job.list')).jobs.find(({ session_id }) => session_id === job);
  const age = clock.now() - Date.parse((await findJob()).started_at);
  tester.owe(chat);
  const untilTold = followFirstChat(world);
  await untilTold({ owed: 1, hold: 'busy' });

  await clock.skip(limit * MINUTE - age - 1);
  expect(await tester.view(chat)).toMatchObject({ busy: ['1 job'], due: false });
  await clock.skip(limit * MINUTE * FAR);
  await untilTold({ busy: [], due: true });
  expect(await tester.hear(chat)).toContain('has settled.');
  expect(await findJob()).toMatchObject({ running: true });
  await clock.release();
  await tester.call('job.kill', { session_id: job });
  expect(factsIn(await tester.hear(chat))).toMatchObject([{ job }]);
});

/** Types a message that a page then shows as `mark`, and waits out `ms`. */
async function tryPatience(mark, ms) {
  const { clock, tester, shop } = await openOffice();
  const alerts = await tester.watchAlerts();
  async function type(name) {
    const { id: chat } = await tester.bind(`claude.ai/${name}`, shop);
    tester.owe(chat);
    const { id } = await tester.claim(chat);
    await tester.see(chat, id, { mark });
    return { chat, id };
  }
  await clock.hold();
  // When the owner is asked about this one, the service has looked at the other too.
  const witness = await type('witness');
  await clock.skip(2);
  const { chat, id } = await type('patient');
  await clock.skip(ms - 1);
  await tester.call('browser.set', { chat });
  await tester.until(witness.chat, { message: { state: 'unsure' } });
  expect(await tester.view(chat)).toMatchObject({ message: { state: 'sending' } });

  await clock.skip(ms * FAR);
  await clock.release();
  await tester.until(chat, { due: false, message: { id, state: 'unsure' } });
  expect(await alerts()).toEqual(Array(2).fill(expect.stringContaining('shows no sign of a message.')));
  await tester.see(chat, id, { mark: 'answered' });
  expect(await tester.view(chat)).toMatchObject({ message: null, owed: 0, delivered: { id } });
}

tryLimit('chatEvidenceSeconds', 'the owner is asked once, and later evidence still counts', (limit) =>
  tryPatience('shown', limit * SECOND),
);

tryLimit('chatReplyMinutes', 'the owner is asked once, and the end of the reply still counts', (limit) =>
  tryPatience('answering', limit * MINUTE),
);
