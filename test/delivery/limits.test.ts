import { expect } from 'vitest';
import { createClock } from '../../testkit/clock/index.ts';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { FAR, tryLimit } from '../../testkit/limits.ts';
import { createCrew } from './support.ts';

/** A crew whose time stands still until the test moves it. */
async function createStillCrew() {
  const clock = await createClock();
  // Agents keep real time, and a record from before its prompt is no evidence.
  await clock.skip(-3_600_000);
  const crew = await createCrew({ env: clock.env });
  await clock.hold();
  // Past the timers of start-up, which could be taken for others of their length.
  await clock.skip(60_000);
  return { ...crew, clock, addOther: (name, status) => crew.herdr.addFake({ name, kind: 'amp', status }) };
}

const untilReceipt = (crew, id, expected) => expect.poll(() => crew.receipt(id)).toMatchObject(expected);

/** A new prompt gets its reason from a look at all that are open for its agent. */
async function untilLookedAt(crew, target) {
  const id = await crew.queue(target, 'behind');
  await expect.poll(async () => (await crew.receipt(id)).reason).not.toBe('sending');
  await crew.clankie.client.call('prompt.cancel', { id });
}

tryLimit('tellSeconds', 'tell gives the verdict that comes in time, or else queued and the reason', async (limit) => {
  const crew = await createStillCrew();
  const { clankie, clock, herdr } = crew;
  const pane = await crew.addOther('one');
  const tell = (text) => clankie.client.call('tell', { target: 'one', text }, { waitMs: 0 });
  await herdr.setStatus(pane, 'working');
  await expect.poll(() => crew.agent('one')).toMatchObject({ status: 'working' });

  const late = tell('late');
  await clock.untilWaiting(limit * 1000);
  await untilLookedAt(crew, 'one');
  await clock.skip(limit * 1000 * FAR);
  expect(await late).toMatchObject({ delivery_state: 'queued', reason: 'working' });

  const timely = tell('timely');
  await clock.untilWaiting(limit * 1000);
  await clock.skip(limit * 1000 - 1);
  await herdr.setStatus(pane, 'idle');
  await expect.poll(pane.submissions).toEqual(['late']);
  await crew.crash(pane);
  expect(await timely).toMatchObject({ delivery_state: 'not_delivered', reason: 'exited' });
});

tryLimit('promptHours', 'a prompt that is not typed, or has no evidence, expires, and no other', async (limit) => {
  const crew = await createStillCrew();
  const { clock, herdr } = crew;
  const limitMs = limit * 3_600_000;
  const [timely, busy, mute] = await Promise.all([
    crew.addOther('timely', 'working'),
    crew.addOther('busy', 'working'),
    crew.addOther('mute'),
  ]);
  const ids = {};
  for (const name of ['timely', 'busy', 'mute']) ids[name] = await crew.queue(name, 'work');
  await expect.poll(mute.submissions).toEqual(['work']);

  await clock.skip(limitMs - 1);
  await untilReceipt(crew, ids.mute, { delivery_state: 'delivery_unknown', reason: 'no_evidence', outcome: null });
  await herdr.setStatus(timely, 'idle');
  await expect.poll(timely.submissions).toEqual(['work']);
  // The day ends between its typing and its evidence.
  await clock.skip(1000);
  await untilLookedAt(crew, 'timely');
  await herdr.setStatus(timely, 'working');
  await untilReceipt(crew, ids.timely, { delivery_state: 'delivered' });

  await clock.skip(limitMs * FAR);
  await untilReceipt(crew, ids.busy, { delivery_state: 'not_delivered', reason: 'expired' });
  await untilReceipt(crew, ids.mute, { delivery_state: 'delivery_unknown', reason: 'expired' });
  await untilLookedAt(crew, 'timely');
  await clock.release();
  for (const pane of [timely, busy]) await herdr.setStatus(pane, 'idle');
  expect(await crew.outcome(ids.timely)).toMatchObject({ outcome: 'finished' });
  expect(busy.submissions()).toEqual([]);
});

tryLimit('evidenceSeconds', 'with none a prompt is delivery_unknown, until its record comes', async (limit) => {
  const crew = await createStillCrew();
  const { clock, herdr } = crew;
  const [other, pi] = await Promise.all([crew.addOther('other'), crew.add('pi')]);
  const timely = await crew.queue('other', 'work');
  await expect.poll(other.submissions).toEqual(['work']);
  await clock.skip(limit * 1000 - 1);
  await untilLookedAt(crew, 'other');
  expect(await crew.receipt(timely)).toMatchObject({ delivery_state: 'queued', reason: 'sending' });
  await herdr.setStatus(other, 'working');
  await untilReceipt(crew, timely, { delivery_state: 'delivered', evidence: 'herdr_status' });

  const proxy = await interpose(herdr);
  proxy.dropRequest('agent.send_keys');
  const late = await crew.queue('pi', '[say late]');
  for (const enters of [1, 2]) {
    await expect.poll(() => proxy.requestsFor('agent.send_keys')).toHaveLength(enters);
    await clock.skip(limit * 1000 * FAR);
  }
  await untilReceipt(crew, late, { delivery_state: 'delivery_unknown', reason: 'stranded' });
  await crew.press(pi, 'enter');
  await expect.poll(() => herdr.read(pi.pane_id)).toMatch(/^ late/m);
  // Enough to look for a new file of records, and too little for the slow look at a prompt that was given up on.
  await clock.skip(5000);
  await untilReceipt(crew, late, { delivery_state: 'delivered', evidence: 'records', answer: 'late' });
  expect(crew.copiesOf('[say late]')).toBe(1);
});

tryLimit('answerCharacters', "an agent's answer is cut on its receipt", async (limit) => {
  const crew = await createCrew();
  const answer = (length) => `${'x'.repeat(98)}\n\n`.repeat(length / 100).replace(/\n\n$/, '..');
  crew.model.script = ({ lastUserText }) => answer(Number(lastUserText));
  await crew.herdr.addPi({ name: 'one', model: crew.model });
  expect((await crew.tell('one', `${limit}`, '--wait')).answer).toBe(answer(limit));

  const cut = { outcome: 'finished', answer: `${answer(limit * FAR).slice(0, limit - 1)}…` };
  const { id, ...receipt } = await crew.tell('one', `${limit * FAR}`, '--wait');
  expect(receipt).toMatchObject(cut);
  await crew.clankie.json(['restart']);
  expect(await crew.receipt(id)).toMatchObject(cut);
});
