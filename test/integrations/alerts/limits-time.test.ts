import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { Store } from '../../../src/core/store.ts';
import { FAR, tryLimit } from '../../../testkit/limits.ts';
import { isWoken } from '../../../testkit/wakes.ts';
import { createAlarm, isTest } from './support.ts';

const FIRST_PAUSE_MS = 2000;

async function createHeldAlarm() {
  const alarm = await createAlarm();
  const { clankie, clock, hook } = alarm;
  await clock.hold();
  return {
    ...alarm,
    answerWith(answer) {
      hook.answer = (request) => (isTest(request) ? 200 : answer());
    },
    readLog: () => readFileSync(clankie.places.log, 'utf8'),
    /** The pause after a failure runs from when it is recorded, so the clock must not move before that. */
    countFailures() {
      const store = new Store(clankie.places.store);
      const tries = store.number('SELECT max(tries) FROM alerts WHERE due_at NOT NULL');
      store.close();
      return tries;
    },
  };
}

tryLimit('presenceSeconds', 'a page holds alerts back for that long after its last word', async (limit) => {
  const { clock, page, call, failTask, countWaiting, listTitles } = await createHeldAlarm();
  await page('presence', { in_front: true });
  await failTask('Unseen');
  await clock.skip(limit * 1000 - 1);
  expect(await call('alerts.status')).toMatchObject({ held: true, waiting: 1 });
  expect(await listTitles()).toEqual([]);
  await clock.skip(1);
  expect(await call('alerts.status')).toMatchObject({ held: false });
  await clock.skip(limit * 1000 * FAR);
  await expect.poll(countWaiting).toBe(0);
  expect(await listTitles()).toEqual(['Failed: Unseen']);
});

tryLimit('alertSeconds', 'a slow answer counts, and after a longer silence the alert is sent again', async (limit) => {
  const { clock, hook, failTask, answerWith, readLog, countFailures, countWaiting, listTitles } =
    await createHeldAlarm();
  const slow = Promise.withResolvers();
  answerWith(() => slow.promise);
  await failTask('Slow');
  await expect.poll(() => hook.requests).toHaveLength(1);
  await clock.skip(limit * 1000 - 1);
  slow.resolve(200);
  await expect.poll(countWaiting).toBe(0);

  answerWith(() => new Promise(() => {}));
  await failTask('Unanswered');
  await expect.poll(() => hook.requests).toHaveLength(2);
  await clock.skip(limit * 1000 * FAR);
  await expect.poll(countFailures).toBe(1);
  await expect.poll(readLog).toContain('"problem":"no answer","msg":"an alert will be tried again"');
  answerWith(() => 200);
  await clock.skip(FIRST_PAUSE_MS);
  await expect.poll(countWaiting).toBe(0);
  expect(await listTitles()).toEqual(['Failed: Slow', 'Failed: Unanswered', 'Failed: Unanswered']);
  expect(hook.requests[2].headers['idempotency-key']).toBe(hook.requests[1].headers['idempotency-key']);
});

tryLimit('alertHours', 'a failing alert is tried for that long, and then given up', async (limit) => {
  const { clock, failTask, answerWith, readLog, countFailures, countWaiting, listTitles } = await createHeldAlarm();
  const limitMs = limit * 3_600_000;
  answerWith(() => 503);
  await failTask('Refused');
  await expect.poll(countFailures).toBe(1);
  await clock.skip(limitMs - 1);
  await expect.poll(countFailures).toBe(2);
  await clock.skip(limitMs);
  await expect.poll(countWaiting).toBe(0);
  await expect.poll(readLog).toContain('"problem":"HTTP 503","msg":"an alert was given up"');
  await clock.skip(limitMs * FAR);
  expect(await listTitles()).toHaveLength(3);
});

tryLimit('replySeconds', "a task's alert waits that long for the captain's reply, then goes alone", async (limit) => {
  const { model, clock, hook, failCaptainsTask, countWaiting, listTitles } = await createHeldAlarm();
  /** The captain adds a task, is woken as it fails, and replies when the returned function is called. */
  async function delegate(title) {
    const reply = Promise.withResolvers();
    const asked = model.requests.length;
    await failCaptainsTask(title, { text: `About ${title}.`, holdUntil: reply.promise });
    await expect.poll(countWaiting).toBe(1);
    await clock.skip(limit * 1000 - 1);
    await expect.poll(() => model.requests.slice(asked).some(isWoken)).toBe(true);
    return reply.resolve;
  }
  const listTexts = () => hook.requests.filter((request) => !isTest(request)).map(({ body }) => String(body));

  const inTime = await delegate('One');
  expect(await listTitles()).toEqual([]);
  inTime();
  await expect.poll(listTexts).toEqual(['About One.']);
  await expect.poll(countWaiting).toBe(0);

  const late = await delegate('Two');
  await clock.skip(limit * 1000 + 1);
  await expect.poll(listTexts).toEqual(['About One.', expect.stringContaining('has failed (dependency_failed)')]);
  await expect.poll(countWaiting).toBe(0);
  late();
  await expect.poll(listTitles).toEqual(['Failed: One', 'Failed: Two', 'The captain']);
  expect(listTexts().at(-1)).toBe('About Two.');
});
