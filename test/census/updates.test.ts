import * as fc from 'fast-check';
import { getEncoding } from 'js-tiktoken';
import { expect, test } from 'vitest';
import { readCensus } from '../../demo/census.ts';
import { AgentTasks } from '../../src/census/agent-tasks.ts';
import { byUrgency } from '../../src/census/fleet.ts';
import { replayUpdates, writeUpdate } from '../../src/census/updates.ts';
import { AGENT_STATES, stateOf } from '../../src/core/agent-states.ts';

const agent = (name, status, more = {}) => ({
  name,
  status,
  pane_id: `w${name}:p1`,
  terminal_id: `term_${name}`,
  machine: 'local',
  stale: false,
  ...more,
});
const viewOf = (agents, seat = undefined) => ({
  session: 'work',
  machines: [],
  agents: agents.toSorted(byUrgency),
  seat,
  home: '/h',
});

/** The censuses that one conversation gets for these views. */
function tell(...views) {
  const changes = [];
  return views.map((view) => {
    const update = writeUpdate(view, replayUpdates(changes));
    if (update) changes.push(JSON.parse(JSON.stringify(update.changes)));
    return update?.text;
  });
}

test('an update has the counts, who needs the owner and what changed, and a title is no change', () => {
  const failed = { task: { id: 'task-1', state: 'failed', reason: 'check_failed' } };
  const same = [agent('a', 'blocked'), agent('b', 'working', { title: '⠋' })];
  const [, update] = tell(
    viewOf([...same, agent('c', 'idle'), agent('d', 'working'), agent('e', 'done', { since: 'noon' })]),
    viewOf([
      same[0],
      { ...same[1], title: '⠙' },
      agent('d', 'done', failed),
      agent('e', 'done', { since: 'night' }),
      agent('f', 'idle'),
    ]),
  );
  expect(update.split('\n')).toEqual([
    '<census>',
    'Changes since the last census follow the counts.',
    '5 agents: 1 blocked, 1 failed, 1 done, 1 working, 1 idle.',
    'Need the owner: a, d, e.',
    'Gone: c.',
    'Task failed:',
    '- wd:p1 d for task-1 reason check_failed',
    'Finished a turn, not looked at or checked yet:',
    '- we:p1 e',
    'Idle:',
    '- wf:p1 f',
    '</census>',
  ]);
});

test('only a conversation that has had a census hears that the fleet cannot be seen, and another session is told whole', () => {
  const view = viewOf([agent('a', 'idle')]);
  expect(tell(undefined, view, undefined, view, { ...view, session: 'play' })).toEqual([
    undefined,
    expect.stringContaining('session "work"'),
    expect.stringContaining('cannot be seen now'),
    expect.stringContaining('1 agent: 1 idle.'),
    expect.stringMatching(/session "play".*- wa:p1 a/s),
  ]);
});

test('the censuses of a conversation add up to the present fleet', () => {
  const fleet = fc.dictionary(fc.constantFrom(...'abcdef'), fc.constantFrom('blocked', 'done', 'working', 'idle'));
  const property = fc.property(fc.array(fleet, { minLength: 1 }), (fleets) => {
    const texts = tell(
      ...fleets.map((each) => viewOf(Object.entries(each).map(([name, status]) => agent(name, status)))),
    );
    const { agents } = readCensus(texts.join('\n'));
    expect(Object.fromEntries(agents.map(({ name, status }) => [name, status]))).toEqual({ ...fleets.at(-1) });
  });
  fc.assert(property, { seed: 1 });
});

test('with no change it is under 100 tokens for 100 agents, whatever their states, and under 4,000 characters with any', () => {
  const encoding = getEncoding('o200k_base');
  const names = fc.uniqueArray(fc.stringMatching(/^task-[\da-f]{8}$/), { minLength: 100, maxLength: 100 });
  const property = fc.property(names, fc.subarray([...AGENT_STATES], { minLength: 1 }), (ids, states) => {
    const agents = ids.map((id, at) =>
      agent(id, 'idle', { title: 'x'.repeat(70), task: { id, state: states[at % states.length] } }),
    );
    const view = viewOf(agents, { paneId: 'w12:p34', terminalId: 'mine' });
    const [, grown, quiet, emptied] = tell(viewOf([]), view, view, viewOf([]));
    expect(encoding.encode(quiet).length).toBeLessThan(100);
    expect(Math.max(grown.length, emptied.length)).toBeLessThan(4000);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  ['done', 'verified', 'verified'],
  ['done', 'failed', 'failed'],
  ['idle', 'blocked', 'blocked'],
  ['blocked', 'verified', 'blocked'],
  ['working', 'landed', 'working'],
])('an agent that is %s, whose task is %s, is shown as %s', (status, state, shown) => {
  expect(stateOf({ status, task: { state } })).toBe(shown);
});

test("a task follows its agent's process to a new terminal, and is not given to the next process in the old one", () => {
  const tasks = new AgentTasks(() => {});
  const [task, process] = [
    { id: 't', state: 'verified', reason: null },
    { pid: 7, birth: 'x' },
  ];
  tasks.set(task, 'term_a', process);
  const taskOf = tasks.index();
  expect([
    taskOf(agent('a'), undefined),
    taskOf(agent('b'), process),
    taskOf(agent('a'), { pid: 8, birth: 'y' }),
    taskOf(agent('b', 'idle', { machine: 'far' }), process),
  ]).toEqual([task, task, undefined, undefined]);
});
