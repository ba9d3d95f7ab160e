import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isInFlight, isUnmatched, newPrompt } from '../../src/delivery/prompt.ts';
import { applyRecords, byClaim } from '../../src/delivery/records.ts';
import { advance, confirmTyped, findNext, isOccupied, markBegun, supersede } from '../../src/delivery/transitions.ts';

const SOURCE = { conversation: 'c', path: 'p' };
const OWNER = { id: 'owner', text: 'my draft' };

/** An agent, its owner and a prompt queue. Each piece of text in the box knows whose it is, which the machine does not. */
class World {
  now = 0;
  prompts = [];
  agent = { box: [], isAtDialog: false, isBusy: false, isAlive: true, held: [], records: [], sequence: 0, idleAt: 0 };
  taken = [];
  pastes = [];
  harms = [];
  areRecordsRead = true;

  tell(text, isNow) {
    const id = `p${this.prompts.length}`;
    this.prompts.push(
      newPrompt({
        id,
        identity: {},
        text,
        notes: [],
        isNow,
        isCommand: false,
        isBlind: false,
        queuedAt: this.now,
        raiseAt: null,
      }),
    );
  }

  submit() {
    const { agent } = this;
    if (agent.box.length > 0) agent.held.push(agent.box.splice(0));
    if (!agent.isBusy) this.takeNext();
  }

  takeNext() {
    const { agent } = this;
    const pieces = agent.held.shift();
    if (!pieces) return;
    this.taken.push(...pieces.map(({ id }) => id));
    agent.records.push({
      type: 'prompt',
      id: `r${agent.records.length}`,
      at: this.now,
      text: pieces.map(({ text }) => text).join(''),
    });
    Object.assign(agent, { isBusy: true, sequence: agent.sequence + 1 });
  }

  finish() {
    const { agent } = this;
    if (!agent.isBusy || agent.isAtDialog) return;
    agent.records.push({
      type: 'ended',
      at: this.now,
      outcome: 'finished',
      answer: 'ok',
      error: null,
      provisional: false,
    });
    Object.assign(agent, { isBusy: false, sequence: agent.sequence + 1, idleAt: this.now });
    this.takeNext();
  }

  observation(prompt) {
    const { box, isAtDialog, isBusy, isAlive, sequence, idleAt } = this.agent;
    const isOurs = isUnmatched(prompt) && box.map(({ text }) => text).join('') === prompt.text;
    const isWaiting = prompt.phase === 'queued' && isOccupied(this.prompts, 'idle');
    return {
      now: this.now,
      gone: isAlive ? undefined : { outcome: 'exited', reason: 'exited' },
      areRecordsRead: this.areRecordsRead,
      box: isAtDialog ? 'dialog' : box.length === 0 ? 'empty' : isOurs ? 'ours' : 'draft',
      status: isAtDialog ? 'blocked' : isBusy || isWaiting ? 'working' : 'idle',
      sequence,
      idleMs: isBusy || isAtDialog ? 0 : this.now - idleAt,
      lastEnding: null,
    };
  }

  /** One poll of the queue. `fault` is where it goes wrong: the state is always stored before anything is typed. */
  poll(fault) {
    const { agent, prompts } = this;
    const matcher = {
      normalise: (text) => text,
      isClaimed: (record) => prompts.some((each) => each.record === record),
    };
    for (const prompt of prompts
      .filter(({ cursors, sending }) => cursors.length > 0 && sending.hasBegun)
      .sort(byClaim)) {
      const steps = agent.records.slice(Number(prompt.cursors[0].cursor));
      prompts[prompts.indexOf(prompt)] = applyRecords(prompt, SOURCE, steps, String(agent.records.length), matcher);
    }
    const next = findNext(prompts, agent.isAtDialog ? 'blocked' : agent.isBusy ? 'working' : 'idle');
    for (const [at, before] of prompts.entries()) {
      const { prompt, action } = advance(before, this.observation(before), before === next);
      prompts[at] =
        action === 'paste'
          ? { ...prompt, cursors: [{ source: SOURCE, cursor: String(agent.records.length) }] }
          : prompt;
      if (action === 'paste')
        for (const [other, each] of prompts.entries()) if (other !== at) prompts[other] = supersede(each);
      if (!action) continue;
      if (fault !== 'crashed before') prompts[at] = markBegun(prompts[at]);
      if (fault === 'refused') prompts[at] = before;
      if (fault === 'none' || fault === 'reply lost') this.type(prompt, action);
      if (fault === 'none') prompts[at] = confirmTyped(prompts[at], action);
      return;
    }
  }

  type({ id, text }, action) {
    const { agent } = this;
    if (!agent.isAlive) this.harms.push('typed at a shell');
    if (agent.isAtDialog) this.harms.push('typed at a dialog');
    if (agent.box.some((piece) => piece.id !== id)) this.harms.push("touched another's text");
    if (action === 'enter') return this.submit();
    this.pastes.push(id);
    agent.box.push({ id, text });
  }
}

const weighted = (weight, arbitrary) => ({ weight, arbitrary });
const event = fc.oneof(
  weighted(3, fc.tuple(fc.constant('tell'), fc.constantFrom(...'aabcdefg'), fc.boolean())),
  weighted(
    12,
    fc.tuple(
      fc.constant('poll'),
      fc.constantFrom('none', 'none', 'none', 'crashed before', 'crashed or lost', 'reply lost', 'refused'),
    ),
  ),
  weighted(5, fc.tuple(fc.constant('wait'), fc.constantFrom(10, 800, 2500, 9000, 70_000))),
  weighted(7, fc.tuple(fc.constantFrom('finish', 'finish', 'draft', 'clear', 'owner submits', 'dialog', 'answer'))),
);

function play(events, exitAt) {
  const world = new World();
  const { agent } = world;
  const atBox = (act) => () => agent.isAlive && !agent.isAtDialog && act();
  const acts = {
    tell: (text, isNow) => world.tell(text, isNow),
    poll: (fault) => world.poll(fault),
    wait: (ms) => (world.now += ms),
    finish: () => agent.isAlive && world.finish(),
    draft: atBox(() => agent.box.push(OWNER)),
    clear: atBox(() => agent.box.splice(0)),
    'owner submits': atBox(() => world.submit()),
    dialog: () => (agent.isAtDialog = agent.isBusy),
    answer: () => (agent.isAtDialog = false),
  };
  for (const [at, [name, ...details]] of events.entries()) {
    if (at === exitAt) agent.isAlive = false;
    acts[name](...details);
    world.now++;
  }
  // Then all goes well for long enough that every queue can drain.
  for (let round = 0; round < 6 * world.prompts.length + 20; round++) {
    for (const [name, detail] of [['answer'], ['poll', 'none'], ['poll', 'none'], ['finish'], ['wait', 2500]])
      acts[name](detail);
    if (!world.prompts.some(isInFlight)) acts.clear();
  }
  return world;
}

test('whatever happens, no prompt arrives twice or does harm, and every receipt ends up true', async () => {
  const seen = new Set();
  const property = fc.property(
    fc.array(event, { minLength: 10, maxLength: 80, size: 'max' }),
    fc.nat(300),
    (events, exitAt) => {
      const { prompts, agent, taken, pastes, harms } = play(events, exitAt);
      const count = (list, id) => list.filter((each) => each === id).length;
      expect(harms).toEqual([]);
      for (const { id, text, delivery_state, evidence } of prompts) {
        seen.add(`${delivery_state} ${evidence} ${count(taken, id)}`);
        expect([count(pastes, id) <= 1, delivery_state === 'queued']).toEqual([true, false]);
        if (delivery_state === 'not_delivered') expect(count(taken, id)).toBe(0);
        // Nothing tells the records of two prompts with the same words apart, so those are counted together.
        const alike = prompts.filter((other) => other.text === text);
        const arrived = alike.filter((other) => taken.includes(other.id));
        expect(alike.filter((other) => other.record).length).toBeLessThanOrEqual(arrived.length);
        if (evidence === 'screen') expect([...taken, ...agent.held.flat().map((piece) => piece.id)]).toContain(id);
      }
      const records = prompts.map(({ record }) => record).filter(Boolean);
      expect(new Set(records).size).toBe(records.length);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 4000 });
  // The runs reach every kind of ending, so the checks above had something to check.
  expect([...seen]).toEqual(
    expect.arrayContaining([
      'delivered records 1',
      'not_delivered null 0',
      'not_delivered records 0',
      'delivery_unknown null 0',
      'delivery_unknown null 1',
    ]),
  );
});

test('with no faults, every prompt is delivered, and those that wait for idle arrive in order', async () => {
  const isCalm = ([name, detail]) => ['tell', 'finish'].includes(name) || detail === 'none' || detail === 10;
  const property = fc.property(fc.array(event.filter(isCalm), { maxLength: 60, size: 'max' }), (events) => {
    const { prompts, taken } = play(events, -1);
    const patient = prompts.filter(({ isNow }) => !isNow).map(({ id }) => id);
    expect(taken.filter((id) => patient.includes(id))).toEqual(patient);
    expect(prompts.filter(({ evidence, ending }) => evidence !== 'records' || ending?.outcome !== 'finished')).toEqual(
      [],
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a screen that has not yet begun to show the work is no ending, and one that stays idle is', () => {
  const world = new World();
  world.now = 60_000;
  world.tell('a', false);
  for (const _ of ['paste', 'enter']) world.poll('none');
  world.agent.isBusy = false;
  world.poll('none');
  expect(world.prompts[0]).toMatchObject({ phase: 'taken', ending: null });
  world.now += 5000;
  world.poll('none');
  expect(world.prompts[0].ending).toMatchObject({ outcome: 'interrupted', evidence: 'screen' });
});

test("a turn that was cut off unrecorded does not get the answer to the owner's next prompt", () => {
  const world = new World();
  world.tell('a', false);
  for (const _ of ['paste', 'enter', 'read']) world.poll('none');
  world.agent.records.push({ type: 'prompt', id: 'next', at: world.now, text: 'other', beginsTurn: true });
  world.finish();
  world.poll('none');
  expect(world.prompts[0].ending).toMatchObject({ outcome: 'interrupted', answer: null });
});

test('an agent that is slow to take its Enter has the whole time for evidence before the owner is asked', () => {
  const world = new World();
  world.tell('a', false);
  world.poll('none');
  for (world.now = 0; world.now <= 8000; world.now += 250) world.poll('crashed or lost');
  expect(world.prompts[0]).toMatchObject({ delivery_state: 'queued', raiseAt: null, sending: { entersLeft: 0 } });
  world.poll('none');
  expect(world.prompts[0]).toMatchObject({ delivery_state: 'delivery_unknown', reason: 'stranded' });
});

test('once a prompt has been reported as stranded, no key follows, even if the box shows its words again', () => {
  const world = new World();
  world.tell('a', false);
  world.poll('none');
  world.agent.box.push(OWNER);
  world.now += 9000;
  world.poll('none');
  expect(world.prompts[0]).toMatchObject({ delivery_state: 'delivery_unknown', reason: 'stranded' });
  world.agent.box.pop();
  world.poll('none');
  expect(world.taken).toEqual([]);
});

test('a stranded prompt that the owner clears no longer asks for that', () => {
  const world = new World();
  world.tell('a', false);
  world.poll('none');
  world.agent.box.push(OWNER);
  world.now += 9000;
  world.poll('none');
  expect(world.prompts[0]).toMatchObject({ reason: 'stranded', raiseAt: expect.any(Number) });
  world.agent.box.length = 0;
  world.poll('none');
  expect(world.prompts[0].reason).toBe('stranded');
  world.now += 4000;
  world.poll('none');
  expect(world.prompts[0]).toMatchObject({ delivery_state: 'delivery_unknown', reason: 'no_evidence', raiseAt: null });
});

test.for([
  ['before any Enter', () => {}, 'not_delivered'],
  ['once Enter was due', (world) => world.poll('crashed or lost'), 'delivery_unknown'],
  [
    'after the owner submitted it with more',
    (world) => {
      world.agent.box.push(OWNER);
      world.submit();
    },
    'delivery_unknown',
  ],
  ['and its records cannot be read', (world) => (world.areRecordsRead = false), 'delivery_unknown'],
])('a prompt is pasted and the agent dies %s', ([, meanwhile, delivery_state]) => {
  const world = new World();
  world.tell('a', false);
  world.poll('none');
  meanwhile(world);
  world.agent.isAlive = false;
  world.poll('none');
  expect(world.prompts[0]).toMatchObject({ phase: 'closed', reason: 'exited', delivery_state });
});
