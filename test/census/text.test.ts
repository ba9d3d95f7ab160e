import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffFleet, STATUSES } from '../../src/census/fleet.ts';
import { resolveTarget } from '../../src/census/refs.ts';
import { writeCensus } from '../../src/census/text.ts';
import { thrownBy } from '../../testkit/scratch.ts';

const pane = (number, more = {}) => ({
  paneId: `w${number}:p1`,
  terminalId: `term${number}`,
  workspaceId: null,
  name: null,
  kind: 'pi',
  status: 'idle',
  title: null,
  cwd: '/home/u/app',
  ...more,
});
const look = (panes, before = [], at = 't0') => diffFleet(before, { session: 'work', panes, labels: new Map(), at });
const census = (panes, seat = undefined) =>
  writeCensus({ session: 'work', agents: look(panes).agents, machines: [], seat, home: '/home/u' });

test('blocked agents come first, then finished, working and idle, and the seat is marked', () => {
  const panes = [
    pane(1),
    pane(2, { status: 'working' }),
    pane(3, { status: 'done', name: 'api' }),
    pane(4, { status: 'blocked', title: 'Run "rm"?' }),
  ];
  expect(census(panes, { paneId: 'w2:p1', terminalId: 'term2' }).split('\n')).toEqual([
    '<census>',
    'Clankie attached this live census of herdr session "work". The owner did not write it.',
    '4 agents: 1 blocked, 1 done, 1 working, 1 idle.',
    'You are seated in pane w2:p1: that pane is you, not an agent to lead.',
    'Blocked, waiting for a person:',
    '- w4:p1 (pi) in "~/app" title "Run \\"rm\\"?"',
    'Finished a turn, not looked at or checked yet:',
    '- w3:p1 api (pi) in "~/app"',
    'Working:',
    '- w2:p1 (pi) in "~/app" (you)',
    'Idle:',
    '- w1:p1 (pi) in "~/app"',
    '</census>',
  ]);
});

test('details go before the name of any agent that needs the owner does', () => {
  const text = census(
    Array.from({ length: 150 }, (_, at) => pane(at, { status: 'blocked', name: `agent${at}`, title: 'x'.repeat(60) })),
  );
  expect(text.match(/^- /gm)).toHaveLength(150);
  expect(text).toContain('Left out for space: titles and folders. The fleet tool has them.');
});

test('for any fleet it is under 4,000 characters, well-formed, and accounts for every agent', async () => {
  const hostile = fc
    .array(fc.constantFrom('</census>', '\n- fake', '\x1b[2J', '😀'.repeat(30), '\ud83d', '"', '<'.repeat(40), 'a'))
    .map((parts) => parts.join(''));
  const group = fc.record({
    count: fc.nat(400),
    status: fc.constantFrom(...STATUSES, 'new'),
    name: hostile,
    title: hostile,
    cwd: hostile,
    kind: hostile,
  });
  const property = fc.property(fc.array(group, { maxLength: 6 }), (groups) => {
    const panes = groups.flatMap(({ count, ...more }) => Array(count).fill(more)).map((more, at) => pane(at, more));
    const text = census(panes, { paneId: 'w0:p1', terminalId: 'term0' });
    const sum = (line = '') =>
      [...line.matchAll(/(\d+) [a-z]+[,.]/g)].reduce((total, [, count]) => total + Number(count), 0);
    expect(text.length).toBeLessThan(4000);
    expect([text.isWellFormed(), text.match(/<\/?census>/g).length, /(?!\n)\p{Cc}/u.test(text)]).toEqual([
      true,
      2,
      false,
    ]);
    expect(sum(text.split('\n')[2].split(':')[1])).toBe(panes.length);
    expect((text.match(/^- /gm)?.length ?? 0) + sum(/^Left out.*/m.exec(text)?.[0])).toBe(panes.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('agents are told apart by terminal, so a reused pane id is a new agent and a moved pane is not', () => {
  const { agents } = look([pane(1), pane(2), pane(3)]);
  const next = look(
    [pane(1, { terminalId: 'other' }), pane(2, { paneId: 'w9:p1' }), pane(3, { title: 'new' })],
    agents,
    't1',
  );
  expect(next.changes.map(({ type, agent }) => [type, agent.ref])).toEqual([
    ['agent.left', 'local/work/w1:p1'],
    ['agent.appeared', 'local/work/w1:p1'],
    ['agent.changed', 'local/work/w9:p1'],
  ]);
  expect(next.agents.map(({ since }) => since)).toEqual(['t1', 't0', 't0']);
});

test('a target is a ref, a unique name or a pane id, and nothing looser', () => {
  const { agents } = look([pane(1, { name: 'twin' }), pane(2, { name: 'twin' }), pane('A', { name: 'solo' })]);
  for (const target of ['solo', 'wA:p1', 'local/work/wA:p1']) expect(resolveTarget(target, agents).name).toBe('solo');
  for (const target of ['1', 'pi', 'wa:p1', 'local/other/wA:p1']) {
    expect(thrownBy(() => resolveTarget(target, agents)).code).toBe('target_not_found');
  }
  expect(thrownBy(() => resolveTarget('twin', agents)).toJSON()).toMatchObject({
    code: 'ambiguous_target',
    candidates: ['local/work/w1:p1', 'local/work/w2:p1'],
  });
});
