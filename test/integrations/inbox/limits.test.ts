import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { afterAll, beforeEach, expect } from 'vitest';
import { limits } from '../../../src/core/limits.ts';
import { Store } from '../../../src/core/store.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { createClock } from '../../../testkit/clock/index.ts';
import { FAR, times, tryLimit } from '../../../testkit/limits.ts';
import { createWorld } from '../../../testkit/world.ts';
import { deliver, issueEvent, SECRET, sign } from './support.ts';

const MINUTE_MS = 60_000;

const clock = await createClock({ onEnd: afterAll });
const { clankie } = await createWorld({ herdr: false, env: clock.env, onEnd: afterAll });
new Secrets(clankie.places).write('linear', { secret: SECRET });
await clock.hold();

const call = (name, input = {}) => clankie.client.call(name, input);
const eventOf = (title, text = '', more = {}) => issueEvent(title, text, { webhookTimestamp: clock.now(), ...more });
const send = (...parts) => deliver(clankie, eventOf(...parts));
const read = async ({ id }) => (await call('inbox.read', { id })).items[0];
const countUnread = async () => (await call('inbox.list', { offset: limits.inboxItems })).unread;
const refusal = (status, message) => ({ status, error: { message } });

function alter(sql, ...values) {
  const store = new Store(clankie.places.store);
  store.run(sql, ...values);
  store.close();
}

/** Old unread items, named `in_1` and so on from the oldest. */
const fill = (count) =>
  alter(
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?)
     INSERT INTO inbox (id, fingerprint, at, is_for_wake, type, action, title, body)
     SELECT 'in_' || i, i, '2001-01-01T00:00:00.000Z', 0, 'Issue', 'create', 'Old', '' FROM n`,
    count,
  );

/** The statuses of so many new events, sent a few at a time. */
async function flood(count, name) {
  const { url } = await call('status');
  const [statuses, numbers] = [{}, Array(count).keys()];
  async function drain() {
    for (const number of numbers) {
      const body = JSON.stringify(eventOf(`${name} ${number}`));
      const headers = { 'linear-signature': sign(body) };
      const response = await fetch(`${url}/hooks/linear`, { method: 'POST', headers, body });
      await response.text();
      statuses[response.status] = (statuses[response.status] ?? 0) + 1;
    }
  }
  await Promise.all(times(8, drain));
  return statuses;
}

beforeEach(() => alter('DELETE FROM inbox'));

tryLimit('inboxEventBytes', 'an event of that size is kept, and a larger one is refused and logged', async (limit) => {
  const ofSize = (title, bytes) => deliver(clankie, JSON.stringify(eventOf(title)).padEnd(bytes));
  expect(await read(await ofSize('Full', limit))).toMatchObject({ title: 'ENG-12 Full' });
  const message = `An event may be ${limit} bytes.`;
  for (const bytes of [limit + 1, limit * FAR])
    expect(await ofSize('Over', bytes)).toMatchObject(refusal(413, message));
  // With no declared length and no end, only a refusal at the limit gives an answer.
  const endless = request(`${(await call('status')).url}/hooks/linear`, { method: 'POST', agent: false });
  endless.write(Buffer.alloc(limit + 1, ' '));
  expect((await once(endless, 'response'))[0].statusCode).toBe(413);
  endless.on('error', () => {}).destroy();

  const depth = limit / 2 - 1000;
  const nested = JSON.stringify(eventOf('Deep', '', { more: 0 })).replace(
    '"more":0',
    `"more":${'['.repeat(depth)}${']'.repeat(depth)}`,
  );
  expect(await deliver(clankie, nested)).toMatchObject(refusal(400, 'The event is nested too deeply.'));
  expect(await countUnread()).toBe(1);
  await expect.poll(() => readFileSync(clankie.places.log, 'utf8')).toContain(message);
});

tryLimit('inboxSkewSeconds', 'an event that early or late is kept, and one further off is refused', async (limit) => {
  const offBy = (ms) => send(`Off by ${ms}`, '', { webhookTimestamp: clock.now() + ms });
  for (const ms of [limit * 1000, -limit * 1000]) {
    expect(await offBy(ms)).toMatchObject({ status: 200, repeat: false });
    for (const further of [ms + Math.sign(ms), ms * FAR, ms * 1e300])
      expect(await offBy(further)).toMatchObject(refusal(401, `webhookTimestamp is more than ${limit} s from now.`));
  }
  expect(await countUnread()).toBe(2);
});

tryLimit('inboxCharacters', 'a text of that length is whole, and a longer one is cut and marked', async (limit) => {
  const keptOf = async (text) => (await read(await send('Long', text))).body;
  expect(await keptOf('語'.repeat(limit))).toBe('語'.repeat(limit));
  expect(await keptOf('語'.repeat(limit * FAR))).toBe(`${'語'.repeat(limit - 1)}…`);
  expect(await keptOf('😀'.repeat(limit))).toBe(`${'😀'.repeat(limit / 2 - 1)}…`);
  // A control character is spelled out in four.
  expect(await keptOf('\x07'.repeat(limit))).toHaveLength(limit);
});

tryLimit('inboxListed', 'a list holds that many, and offsets reach all the rest once', async (limit) => {
  const idsFrom = async (offset) => (await call('inbox.list', { offset })).items.map(({ id }) => id);
  const newestFirst = (count) => times(count, (at) => `in_${count - at}`);
  fill(limit);
  expect(await idsFrom(0)).toEqual(newestFirst(limit));

  alter('DELETE FROM inbox');
  fill(limit * FAR);
  const pages = await Promise.all(times(FAR + 1, (page) => idsFrom(page * limit)));
  expect(pages.map(({ length }) => length)).toEqual([...times(FAR, () => limit), 0]);
  expect(pages.flat()).toEqual(newestFirst(limit * FAR));
  const lines = (await clankie.run(['inbox', '--offset', `${limit}`])).stdout.split('\n');
  expect(lines.slice(1, -1).map((line) => line.split(' ')[0])).toEqual(pages[1]);
  expect(lines.at(-1)).toBe(`${limit * FAR} unread. For older ones, add --offset ${limit * 2}.`);
});

tryLimit('inboxEventsPerMinute', 'a flood is refused past that many, until the minute is over', async (limit) => {
  const first = await send('First');
  expect(await flood(limit - 1, 'Within')).toEqual({ 200: limit - 1 });
  expect(await flood(FAR, 'Beyond')).toEqual({ 413: FAR });
  await clock.skip(MINUTE_MS - 1);
  expect(await send('Beyond 0')).toMatchObject(refusal(413, `The inbox takes ${limit} events a minute.`));
  expect(await send('First')).toEqual({ ...first, repeat: true });
  expect(await countUnread()).toBe(limit);
  await clock.skip(2);
  expect(await send('Beyond 0')).toMatchObject({ status: 200, repeat: false });
});

tryLimit('inboxItems', 'a full inbox refuses events, and drops only what was acknowledged', async (limit) => {
  fill(limit - 1);
  const last = await send('Last');
  expect(last.status).toBe(200);
  expect(await flood(FAR, 'Beyond')).toEqual({ 413: FAR });
  expect(await send('Next')).toMatchObject(refusal(413, `The inbox has ${limit} unread items.`));
  expect(await send('Last')).toEqual({ ...last, repeat: true });

  await call('inbox.acknowledge', { ids: ['in_9', 'in_5'] });
  expect((await send('Next')).status).toBe(200);
  await expect(read({ id: 'in_5' })).rejects.toThrow('There is no item in_5.');
  for (const id of ['in_1', 'in_9']) expect(await read({ id })).toMatchObject({ id });

  // What the refusal says to do, with every item as long as one can be.
  alter('UPDATE inbox SET body = ?', 'x'.repeat(limits.inboxCharacters));
  expect((await clankie.json(['inbox', 'ack', '--all'])).acknowledged).toHaveLength(limit - 1);
  expect(await flood(10, 'After')).toEqual({ 200: 10 });
  expect((await call('inbox.list', { all: true, offset: limit - 1 })).items).toMatchObject([{ id: 'in_12' }]);
});
