import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getEncoding } from 'js-tiktoken';
import { expect, test } from 'vitest';
import { dropInvalidThinking } from '../../src/captain/pi-history.ts';
import { startHerdr } from '../../testkit/herdr/session.ts';
import { isWoken } from '../../testkit/wakes.ts';
import { censusesIn, createWorld, lastCensusIn, saidIn } from '../../testkit/world.ts';
import { createCrowd } from '../census/support.ts';
import { endingOf, startTurn, untilHandled } from './support.ts';

test('"who needs me?" is answered from a live census of real pi agents', async () => {
  const script = (request) => {
    const census = lastCensusIn(request);
    if (!census) return { tools: [{ name: 'bash', args: { command: 'rm -rf build' } }] };
    const blocked = /^Blocked.*\n- \S+ (\S+)/m.exec(census)?.[1];
    if (!blocked) return 'Nobody.';
    if (request.lastRole !== 'tool') return { tools: [{ name: 'peek', args: { target: blocked } }] };
    return `${blocked} wants to run ${/rm -rf \w+/.exec(request.lastText)}.`;
  };
  const { clankie, herdr, model } = await createWorld({ session: 'work', script });
  const [cleaner] = await Promise.all([
    herdr.addPi({ name: 'cleaner', model, approvals: true }),
    herdr.addPi({ name: 'writer', model }),
  ]);
  await expect.poll(async () => (await clankie.fleet()).counts.idle).toBe(2);
  expect((await clankie.run(['ask', 'who needs me?'])).stdout).toBe('Nobody.');

  await herdr.call('agent.prompt', { target: cleaner.pane_id, text: 'tidy up' });
  await expect.poll(async () => (await clankie.fleet()).counts.blocked).toBe(1);
  expect(await clankie.ask('who needs me?')).toMatchObject({
    conversation: 'main',
    reply: 'cleaner wants to run rm -rf build.',
    usage: { input_tokens: 240, output_tokens: 24 },
  });
});

test('a turn from a pane of the bound session is seated; the same id in another session is not', async () => {
  const { sandbox, clankie, herdr, model } = await createWorld({ session: 'work' });
  const other = await startHerdr(sandbox, 'other');
  const [own, foreign] = [await herdr.addShell(), await other.addShell()];
  expect(foreign.pane_id).toBe(own.pane_id);
  const censusOf = async (text) => {
    await expect.poll(() => model.requests.some((request) => saidIn(request) === text)).toBe(true);
    return lastCensusIn(model.requests.find((request) => saidIn(request) === text));
  };

  await herdr.run(own, 'clankie ask seated');
  expect(await censusOf('seated')).toContain(`You are seated in pane ${own.pane_id}: that pane is you`);
  await other.run(foreign, 'clankie ask foreign');
  expect(await censusOf('foreign')).toContain('0 agents.\nYou have no seat now.');
  await clankie.ask('unseated');
  await clankie.json(['ask', 'stale'], { env: { HERDR_SOCKET_PATH: herdr.socket, HERDR_PANE_ID: 'w8:p8' } });
  for (const text of ['unseated', 'stale']) expect(await censusOf(text)).not.toContain('seat');

  const destination = { type: 'new_workspace' };
  await herdr.call('pane.split', { target_pane_id: own.pane_id, direction: 'down' });
  const { move_result } = await herdr.call('pane.move', { pane_id: own.pane_id, destination });
  await herdr.run(move_result.pane, 'clankie ask moved');
  expect(move_result.pane.pane_id).not.toBe(own.pane_id);
  expect(await censusOf('moved')).toContain(`You are seated in pane ${move_result.pane.pane_id}.`);
});

function expectAppendOnly(requests) {
  for (const [at, { messages, tools }] of requests.slice(1).entries()) {
    const earlier = requests[at];
    // The system prompt is the first message.
    expect(messages.slice(0, earlier.messages.length)).toEqual(earlier.messages);
    expect(tools).toEqual(earlier.tools);
  }
}

test('each request begins with the one before, across tool calls, steering, a retry, a wake, a restart and a crash', async () => {
  const { clankie, herdr, model } = await createWorld({ settings: { 'captain.retries': 1 } });
  const agent = await herdr.addFake({ name: 'one' });
  const become = async (status) => {
    await herdr.setStatus(agent, status);
    await expect.poll(async () => (await clankie.fleet()).counts[status]).toBe(1);
  };
  const echo = { tools: [{ name: 'bash', args: { command: 'echo hi' } }] };
  const steps = [
    () => echo,
    () => become('working').then(() => echo),
    () => clankie.client.call('turn.start', { text: 'and this', steer: true }).then(() => echo),
    () => become('unknown').then(() => ({ status: 503 })),
    () => ({ tools: [{ name: 'watch', args: { target: 'one' } }] }),
  ];
  await become('idle');
  await clankie.ask('first');
  model.script = () => steps.shift()?.();
  await clankie.ask('second');
  await become('blocked');
  await expect.poll(() => model.requests.some(isWoken)).toBe(true);
  await untilHandled(clankie);
  await clankie.json(['restart']);
  steps.push(() => new Promise(() => {}));
  const turn = await startTurn(clankie, 'third');
  await expect.poll(() => steps.length).toBe(0);
  await clankie.kill();
  await clankie.start();
  expect(await endingOf(clankie, turn)).toMatchObject({ reply: 'ok' });

  expectAppendOnly(model.requests);
  expect(model.requests.at(-1).userTexts.some((text) => text.startsWith('and this'))).toBe(true);
  expect(model.requests[5].messages).toEqual(model.requests[4].messages);
  const told = censusesIn(model.requests.at(-1)).map((census) => census.split('\n').slice(1, 3).join(' '));
  const changed = (status) => `Changes since the last census follow the counts. 1 agent: 1 ${status}.`;
  expect(told.slice(0, 6)).toEqual([
    'Clankie attached this live census of herdr session "default". The owner did not write it. 1 agent: 1 idle.',
    'No change. 1 agent: 1 idle.',
    changed('working'),
    'No change. 1 agent: 1 working.',
    changed('unknown'),
    changed('blocked'),
  ]);
  expect(told.slice(6)).toEqual(Array(2).fill('No change. 1 agent: 1 blocked.'));
});

test('fifty turns on an unchanged fleet of 100 add under 100 tokens of census each', async () => {
  const { clankie, model, grow } = await createCrowd();
  await grow(100);
  for (let turn = 0; turn <= 50; turn++) await clankie.client.call('ask', { text: `turn ${turn}` });
  expectAppendOnly(model.requests);
  const [whole, ...updates] = censusesIn(model.requests.at(-1));
  const encoding = getEncoding('o200k_base');
  expect([whole.includes('100 agents'), updates.length]).toEqual([true, 50]);
  expect(Math.max(...updates.map((text) => encoding.encode(text).length))).toBeLessThan(100);
});

test('a conversation that was stored with no census goes on, and gets a whole one', async () => {
  const { clankie, model } = await createWorld();
  await clankie.ask('soon replaced');
  await clankie.json(['stop']);
  const { conversations } = clankie.places;
  const stored = readFileSync(new URL('../fixtures/conversation-0.1.0.jsonl', import.meta.url));
  writeFileSync(join(conversations, readdirSync(conversations)[0]), stored);
  await clankie.start();
  await clankie.ask('new question');
  await clankie.ask('another');
  expect(model.requests[1].userTexts).toEqual([
    'old question',
    expect.stringMatching(/^new question<census>\nClankie attached/),
  ]);
  expect(model.requests[1].toolResults).toEqual([expect.stringContaining('old output')]);
  expectAppendOnly(model.requests.slice(1));
});

test.each(['system', 'compactionSummary'])('thinking that Claude did before a %s message is left out', (role) => {
  const content = [{ type: 'thinking' }, { type: 'text' }];
  const reply = (model, timestamp) => ({ role: 'assistant', model, timestamp, content });
  const messages = [
    { role: 'system', timestamp: 0 },
    { role, timestamp: 5 },
    reply('claude-x', 1),
    reply('gpt-x', 2),
    reply('claude-x', 6),
  ];
  expect(
    dropInvalidThinking(messages)
      .slice(2)
      .map(({ content }) => content.length),
  ).toEqual([1, 2, 2]);
});
