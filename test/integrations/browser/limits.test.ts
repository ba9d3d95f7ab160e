import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { codeOf, FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { createWorld } from '../../../testkit/world.ts';
import { addChatTester, countTo, factsIn } from './chat-tester.ts';

const world = await createWorld({ onEnd: afterAll });
const tester = addChatTester(world);
const { call } = tester;
const shop = await tester.open('shop');
afterEach(tester.unbindAll);

describe('bindings and their messages', () => {
  const jobsIn = (texts) => texts.flatMap(factsIn).map(({ job }) => job);
  const numbers = (from, count) => times(count, (at) => String(from + at));
  async function hearAll(chat) {
    const texts = [];
    while ((await tester.view(chat)).owed > 0) texts.push(await tester.hear(chat));
    return texts;
  }

  tryLimit('boundChats', 'more are refused until one is unbound, though asked for at once', async (limit) => {
    const bind = (at) => codeOf(call('browser.bind', { address: `claude.ai/${at}`, workspace: shop.ref }));
    const codes = await Promise.all(times(limit * 3, bind));
    expect(codes.toSorted()).toEqual(times(limit * 3, (at) => (at < limit ? 'accepted' : 'limit_exceeded')));
    expect((await call('browser.chats')).chats).toHaveLength(limit);
    const first = codes.indexOf('accepted');
    expect(await bind(first)).toBe('invalid_input');
    await call('browser.unbind', { chat: `claude.ai/${first}` });
    expect(await bind('more')).toBe('accepted');
  });

  tryLimit('chatWakes', 'the oldest go and are counted, even while a message is on its way', async (limit) => {
    const { id: chat } = await tester.bind('claude.ai/wakes', shop);
    tester.owe(chat, limit - 1);
    const job = await tester.job(shop);
    await tester.until(chat, { owed: limit });
    const whole = await hearAll(chat);
    expect(jobsIn(whole)).toEqual([...numbers(1, limit - 1), job]);
    expect(whole.join()).not.toContain('untold');

    tester.owe(chat);
    const typed = await tester.claim(chat);
    tester.owe(chat, limit * FAR);
    await call('browser.set', { chat });
    await tester.until(chat, { owed: limit });
    await tester.see(chat, typed.id, { mark: 'answered' });
    const [lost, newest] = [limit * (FAR - 1), await hearAll(chat)];
    expect(jobsIn(newest)).toEqual(numbers(lost + 1, limit));
    expect(newest.join('\n').match(/^.*untold.*$/gm)).toEqual([`${lost} older updates went untold.`]);
  });

  tryLimit('chatMessagesInARow', 'the last says so, and the rest are all told when the owner writes', async (limit) => {
    const { id: chat, address } = await tester.bind('claude.ai/row', shop);
    const alerts = await tester.watchAlerts();
    for (let count = 1; count <= limit; count++) {
      tester.owe(chat);
      expect((await tester.hear(chat)).includes('No more automatic messages')).toBe(count === limit);
    }
    tester.owe(chat, limit * 10);
    expect(await tester.view(chat)).toMatchObject({ hold: 'capped', capped: true, due: false });
    expect(await codeOf(call('browser.claim', { chat, attempt: 'a', tail: '' }))).toBe('too_late');
    expect((await alerts()).filter((text) => text.includes(`${limit} automatic messages in a row.`))).toHaveLength(1);
    await call('browser.spoke', { address });
    expect(jobsIn(await hearAll(chat))).toEqual(numbers(1, limit * 10));
  });

  tryLimit('chatTries', 'after the last miss the owner is asked at once, and the message is kept', async (limit) => {
    const { id: chat } = await tester.bind('claude.ai/tries', shop);
    const reload = (id, at = 0) => tester.see(chat, id, { mark: 'absent', loaded_at: 1e15 + at });
    async function miss() {
      const { id } = await tester.claim(chat);
      // The page seems to reply, which alone would put the question off for long.
      await tester.see(chat, id, { mark: 'answering' });
      await reload(id);
      return id;
    }
    tester.owe(chat);
    for (let tries = 1; tries < limit; tries++) await miss();
    expect(jobsIn([await tester.hear(chat)])).toEqual(['1']);

    tester.owe(chat);
    for (let tries = 1; tries < limit; tries++) await miss();
    const message = await miss();
    expect(await tester.view(chat)).toMatchObject({ due: false, message: { id: message, state: 'unsure' } });
    const alerts = await tester.watchAlerts();
    for (let at = 0; at < limit * FAR; at++) await reload(message, at);
    expect([(await tester.view(chat)).due, await alerts()]).toEqual([false, []]);
    const claims = (await call('receipt.list', { limit: 100 })).receipts.filter((r) => r.operation === 'browser.claim');
    expect(claims.slice(0, limit).map((each) => each.delivery_state)).toEqual(times(limit, () => 'not_delivered'));
    await call('browser.resolve', { message, choice: 'send_again' });
    expect(jobsIn([await tester.hear(chat)])).toEqual(['1']);
  });

  test('wakes that no longer fit a message which is sent again get the next one', async () => {
    const { id: chat } = await tester.bind('claude.ai/grown', shop);
    tester.owe(chat, 20);
    const { id } = await tester.claim(chat);
    await tester.see(chat, id, { mark: 'absent', loaded_at: 1e15 });
    tester.write('UPDATE browser_wakes SET news = ?', JSON.stringify({ agent: 'j', outcome: 'x'.repeat(400) }));
    const texts = await hearAll(chat);
    expect([texts.length > 1, jobsIn(texts)]).toEqual([true, numbers(1, 20)]);
  });
});

describe('a handoff', () => {
  const take = async (chat, { handoff }) =>
    (await call('browser.claim', { chat, handoff: handoff.id, attempt: 'a', tail: '' })).text;

  tryLimit('handoffEvents', 'older work is left out, and the packet says so', async (limit) => {
    const { id: chat } = await tester.bind('claude.ai/events', shop, {});
    const append = (count, type, data) =>
      tester.write(
        `${countTo(count)} INSERT INTO journal (at, type, data) SELECT ?, ?, ? FROM each`,
        ...[new Date().toISOString(), type, JSON.stringify(data)],
      );
    const end = (session_id) => append(1, 'job.ended', { session_id, root: shop.repo.path, exit_code: 0 });
    const pack = async () => take(chat, await call('browser.handoff', { chat }));
    const jobsIn = (text) => factsIn(text).flatMap(({ job }) => job ?? []);
    expect(await pack()).not.toContain('left out');
    end('old');
    append(limit - 10, 'inbox.batched', { count: 1 });
    expect(jobsIn(await pack())).toContain('old');

    append(limit * FAR, 'inbox.batched', { count: 1 });
    end('new');
    const packet = await pack();
    expect([jobsIn(packet), packet]).toEqual([['new'], expect.stringContaining('\nOlder work is left out.\n')]);
  });

  tryLimit('handoffNoteCharacters', 'a longer note is refused, and the packet before it stands', async (limit) => {
    const { id: chat } = await tester.bind('claude.ai/note', shop, {});
    const move = (length) => call('browser.handoff', { chat, note: 'é'.repeat(length) });
    const moving = await move(limit);
    for (const length of [limit + 1, limit * 1000])
      await expect(move(length)).rejects.toMatchObject({
        code: 'limit_exceeded',
        message: expect.stringMatching(`^note: .*${limit} characters`),
      });
    expect(await take(chat, moving)).toContain(`The owner's note: ${'é'.repeat(limit)}\n`);
  });
});

describe('the bridge', () => {
  let turn = 0;
  async function openBridge(name) {
    const { id: chat, address } = await tester.bind(`chat.deepseek.com/${name}`, shop, { bridge: true });
    await call('browser.grant', { chat, grants: ['files', 'shell'] });
    await tester.hear(chat);
    const reply = (blocks) => call('browser.reply', { address, turn: `turn ${turn++}`, blocks });
    const ask = async (blocks) => (await reply(blocks)) && tester.hear(chat);
    const path = join(shop.repo.path, name);
    const spell = (tool, args) => JSON.stringify({ tool, args });
    const write = (content) => spell('herdr_fs_write', { path, content, overwrite: true, confirm_busy: true });
    return { chat, address, reply, ask, spell, write, written: () => readFileSync(path, 'utf8') };
  }
  const refusal = (message) => [{ ok: false, error: { message } }];

  tryLimit('bridgeRounds', 'no call is run until the owner writes', async (limit) => {
    const { chat, address, reply, ask, write, written } = await openBridge('rounds');
    for (let round = 1; round <= limit; round++)
      expect((await ask([write(`${round}`)])).includes('No more calls will be run')).toBe(round === limit);
    const codes = await Promise.all(times(limit * FAR, () => codeOf(reply([write('more')]))));
    expect(new Set(codes)).toEqual(new Set(['limit_exceeded']));
    expect([await tester.view(chat), written()]).toMatchObject([{ capped: true, message: null }, `${limit}`]);
    await call('browser.spoke', { address });
    await ask([write('allowed')]);
    expect(written()).toBe('allowed');
  });

  tryLimit('bridgeCalls', 'of a reply with more, none is run, and the model is told', async (limit) => {
    const { ask, write, written } = await openBridge('calls');
    const writes = (count) => times(count, (at) => write(`${at + 1} of ${count}`));
    expect(factsIn(await ask(writes(limit)))).toMatchObject(times(limit, (at) => ({ call: at + 1, ok: true })));
    for (const count of [limit + 1, limit * 1000])
      expect(factsIn(await ask(writes(count)))).toMatchObject(
        refusal(`A reply may have ${limit} calls. None was run.`),
      );
    expect(written()).toBe(`${limit} of ${limit}`);
  });

  tryLimit('bridgeReplyCharacters', 'of calls that are longer in all, none is run', async (limit) => {
    const { ask, write, written } = await openBridge('long');
    const room = limit - write('first').length - write('').length;
    const send = async (text) => factsIn(await ask([write('first'), write(text)]));
    expect(await send('x'.repeat(room))).toMatchObject([{ ok: true }, { ok: true }]);
    for (const length of [room + 1, limit * FAR])
      expect(await send('y'.repeat(length))).toMatchObject(
        refusal(`A reply's calls may have ${limit} characters. None was run.`),
      );
    expect(written()).toBe('x'.repeat(room));
  });

  tryLimit('bridgeResultCharacters', 'the long results share the room, and say that they were cut', async (limit) => {
    const { ask, spell } = await openBridge('results');
    const read = (name, length) => {
      const path = join(shop.repo.path, name);
      writeFileSync(path, 'x'.repeat(length));
      return spell('herdr_fs_read', { path, max_bytes: 200_000 });
    };
    const near = limit - 500;
    expect(factsIn(await ask([read('near', near)]))).toMatchObject([{ content: 'x'.repeat(near) }]);

    const far = read('far', (limit * FAR) / 2);
    const [, , , first, note, second, , short] = (await ask([far, far, spell('nothing')])).split('\n');
    expect(note).toBe(`That was cut at ${first.length} characters. Ask for less.`);
    expect([0, 1]).toContain(limit - (first + second + short).length);
    expect(JSON.parse(short).error.code).toBe('unknown_operation');
  });
});
