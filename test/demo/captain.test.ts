import { expect, test } from 'vitest';
import { playCaptain } from '../../demo/captain.ts';
import { writeCensus } from '../../src/census/text.ts';

// A fleet that the demo never has, so nothing here can be answered by heart.
const agents = [
  { name: 'zebra', status: 'blocked', pane_id: 'w7:p1', kind: 'pi', cwd: '/work/a', terminal_id: 'a' },
  { name: null, status: 'done', pane_id: 'w8:p1', kind: 'pi', cwd: '/work/b', terminal_id: 'b' },
  { name: 'yak', status: 'idle', pane_id: 'w9:p1', kind: 'pi', cwd: '/work/c', terminal_id: 'c' },
];

function ask(words, results = [], census = writeCensus({ session: 'other', agents, machines: [], home: '/home' })) {
  const toolResults = results.map((result) => JSON.stringify(result));
  const messages = [{ role: 'user' }, ...results.map(() => ({ role: 'tool' }))];
  return playCaptain({ text: words + census, lastUserText: words + census, messages, toolResults });
}

test('it peeks at those whom the census shows as stopped, and reports their screens', () => {
  expect(ask('who needs me?').tools).toEqual([
    { name: 'peek', args: { target: 'zebra' } },
    { name: 'peek', args: { target: 'w8:p1' } },
  ]);
  const { text } = ask('who needs me?', [
    { name: 'zebra', status: 'blocked', text: ' Run this command?\n make hay\n\n → Yes' },
    { error: { message: 'It is gone.' } },
  ]);
  expect(text).toMatch(/^\[scripted\] Go to zebra first\..*`make hay`.*It is gone\..*yak is idle\.$/s);
});

test('it lists the fleet from the fleet tool, and looks at an agent that is named', () => {
  expect(ask('list everyone').tools).toEqual([{ name: 'fleet', args: {} }]);
  expect(ask('list everyone', [{ agents }]).text).toContain('| yak | idle | w9:p1 | c |');
  expect(ask('What is Yak doing?').tools).toEqual([{ name: 'peek', args: { target: 'yak' } }]);
});

test('it owns up to what it cannot answer', () => {
  expect(ask('write a poem').text).toMatch(/^\[scripted\] I am a script.*3 agents: 1 blocked, 1 done, 1 idle/);
  expect(ask('who needs me?', [], '').text).toBe(
    '[scripted] No census came with this message, so I cannot see the fleet.',
  );
});
