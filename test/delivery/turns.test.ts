import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { limits } from '../../src/core/limits.ts';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { configurePi } from '../../testkit/pi/setup.ts';
import { createCrew } from './support.ts';

test('a queue waits for idle, holds up nobody else, can be cancelled or passed, and survives a restart', async () => {
  const crew = await createCrew();
  const { clankie, tell, queue, outcome, copiesOf } = crew;
  // Two in one folder with no integration: their records can be told apart only by what turns up in them.
  await Promise.all(['one', 'two'].map((name) => crew.add(name, { integration: false })));
  expect(await tell('one', '[hold first]')).toMatchObject({ exit: 0, delivery_state: 'delivered', outcome: null });
  await expect.poll(() => crew.agent('one')).toMatchObject({ status: 'working', evidence: 'records' });
  const second = await tell('one', '[say second]');
  expect(second).toMatchObject({ exit: 0, delivery_state: 'queued', reason: 'working' });
  const [unwanted, third] = [await queue('one', '[say unwanted]'), await queue('one', '[say third]')];
  await crew.untilHeld(third, 'earlier_prompt');
  expect(await tell('two', '[say apart]', '--wait')).toMatchObject({ answer: 'apart' });

  expect(await clankie.json(['receipts', 'cancel', unwanted])).toMatchObject({
    delivery_state: 'not_delivered',
    reason: 'cancelled',
  });
  const steering = await tell('one', '[say steered]', '--now');
  expect(steering).toMatchObject({ exit: 0, delivery_state: 'delivered', evidence: 'screen' });
  expect((await clankie.failure(['receipts', 'cancel', steering.id])).code).toBe('too_late');
  expect(await clankie.failure(['receipts', third, '--wait', '--timeout', '0.2'])).toEqual({ exit: 1 });

  const waiting = clankie.run(['receipts', third, '--wait']);
  await clankie.json(['restart']);
  crew.release('first');
  expect(await waiting).toMatchObject({ exitCode: 0, stdout: 'third' });
  expect(await outcome(steering.id)).toMatchObject({ evidence: 'records', answer: 'steered' });
  expect(await outcome(second.id)).toMatchObject({ answer: 'second' });
  expect(['first', 'steered', 'second', 'unwanted', 'third'].map((word) => copiesOf(`${word}]`))).toEqual([
    1, 1, 1, 0, 1,
  ]);
  expect(await clankie.json(['peek', 'one'])).toMatchObject({
    evidence: 'records',
    last_turn: { outcome: 'finished', answer: 'third' },
  });
});

test('the same words sent to two agents, and twice to one, each get their own record and answer', async () => {
  const crew = await createCrew();
  await Promise.all(['one', 'two'].map((name) => crew.add(name, { integration: false })));
  let count = 0;
  crew.agentModel.script = () => `answer ${++count}`;
  const targets = ['one', 'two', 'one'];
  const receipts = await Promise.all(targets.map((target) => crew.tell(target, 'go on', '--wait')));
  expect(receipts.map(({ answer }) => answer).sort()).toEqual(['answer 1', 'answer 2', 'answer 3']);
  for (const [at, { answer }] of receipts.entries()) {
    expect((await crew.clankie.json(['peek', targets[at]])).text).toContain(answer);
  }
});

test("a provider's failure is no finish, a dip to idle is none either, and words on the screen fool nobody", async () => {
  const crew = await createCrew();
  const { clankie, herdr, sandbox, tell } = crew;
  const pane = await crew.add('one', { integration: false });

  expect(await tell('one', '[http 400]', '--wait')).toMatchObject({
    exit: 1,
    outcome: 'provider_error',
    provider_error: expect.stringContaining('Scripted failure'),
  });
  const { script } = crew.agentModel;
  let failures = 1;
  crew.agentModel.script = (request) => (failures-- > 0 ? { status: 500 } : script(request));
  expect(await tell('one', '[say recovered]', '--wait')).toMatchObject({ outcome: 'finished', answer: 'recovered' });

  // With no integration herdr calls pi idle throughout, and "Working..." on its screen makes herdr call it busy.
  const slow = await crew.queue('one', '[run until test -e go; do sleep 0.1; done]');
  await expect.poll(() => crew.agent('one')).toMatchObject({ status: 'working' });
  expect(await clankie.client.call('receipt.show', { id: slow, wait: true, timeout: 6 })).toMatchObject({
    outcome: 'timeout',
  });
  expect((await herdr.pane(pane)).agent_status).toBe('idle');
  writeFileSync(join(sandbox.home, 'go'), '');
  expect(await crew.outcome(slow)).toMatchObject({ outcome: 'finished', answer: 'ran it' });

  await tell('one', '[say Working...]', '--wait');
  await herdr.untilStatus(pane, 'working');
  expect(await tell('one', '[say still here]', '--wait')).toMatchObject({ answer: 'still here' });
  const endings = (await clankie.events()).filter(({ type }) => type === 'prompt.ended').map(({ outcome }) => outcome);
  expect(endings).toEqual(['provider_error', 'finished', 'finished', 'finished', 'finished']);
});

test('a prompt never reaches a new conversation, or a stranger with the same pane id', async () => {
  const crew = await createCrew();
  const { clankie, herdr, tell, queue, outcome, copiesOf } = crew;
  const pane = await crew.add('one');
  await tell('one', '[say hello]', '--wait');
  await crew.typeDraft(pane, '/new');
  const stale = await queue('one', 'for the old conversation');
  await crew.untilHeld(stale, 'draft');
  await crew.press(pane, 'enter');
  expect(await outcome(stale)).toMatchObject({
    delivery_state: 'not_delivered',
    reason: 'replaced',
    outcome: 'replaced',
  });

  expect(await tell('one', '[say anew]', '--wait')).toMatchObject({ answer: 'anew' });
  expect(await tell('one', '/name renamed', '--command')).toMatchObject({ exit: 0, evidence: 'screen' });
  await expect.poll(() => herdr.read(pane)).toMatch(/name.*renamed/i);

  const cut = await queue('one', '[hold cut]');
  await crew.untilReceived('[hold cut]');
  const behind = await queue('one', 'for the old run');
  await clankie.kill();
  await herdr.stop();
  await herdr.start();
  await clankie.start();
  expect(await outcome(cut)).toMatchObject({ delivery_state: 'delivered', outcome: 'interrupted' });
  expect(await outcome(behind)).toMatchObject({ delivery_state: 'not_delivered', reason: 'herdr_stopped' });
  expect([copiesOf('for the old'), copiesOf('/name')]).toEqual([0, 0]);
  // A restored pane cannot be read until herdr has started its agent again.
  await expect.poll(() => herdr.read(pane)).toContain('[say anew]');
  expect(await herdr.read(pane)).not.toContain('for the old');
});

test('a lost Enter is pressed once more, stranded text is never pasted twice, and a late record settles it', async () => {
  const crew = await createCrew({ start: false });
  const { clankie, herdr, tell, copiesOf } = crew;
  const pane = await crew.add('one');
  const proxy = await interpose(herdr);
  await clankie.start();
  const long = (mark) => `${'a line\n'.repeat(120)}${mark}`;

  proxy.dropRequest('agent.send_keys', { times: 1 });
  expect(await tell('one', long('[say once]'), '--wait')).toMatchObject({ answer: 'once' });
  expect(['pane.send_input', 'agent.send_keys'].map((method) => proxy.requestsFor(method).length)).toEqual([1, 2]);

  const mend = proxy.dropRequest('agent.send_keys');
  const stranded = await crew.queue('one', long('[say late]'));
  await expect
    .poll(() => crew.receipt(stranded))
    .toMatchObject({ delivery_state: 'delivery_unknown', reason: 'stranded' });
  const next = await crew.queue('one', '[say next]');
  await crew.untilHeld(next, 'draft');
  expect(await crew.nextDecision()).toMatchObject({
    about: 'prompt',
    question: expect.stringContaining('pasted and not submitted'),
  });
  expect(['pane.send_input', 'agent.send_keys'].map((method) => proxy.requestsFor(method).length)).toEqual([2, 4]);

  expect(await crew.outcome(stranded)).toMatchObject({
    outcome: 'blocked',
    decision_id: (await crew.nextDecision()).id,
  });
  mend();
  await crew.press(pane, 'enter');
  await expect
    .poll(() => crew.outcome(stranded))
    .toMatchObject({
      delivery_state: 'delivered',
      evidence: 'records',
      answer: 'late',
    });
  expect(await crew.outcome(next)).toMatchObject({ answer: 'next' });
  expect([copiesOf('[say once]'), copiesOf('[say late]'), await crew.decisions()]).toEqual([1, 1, []]);

  // A live handoff gives the terminal a new id, and keeps the process.
  const across = await crew.queue('one', '[hold across]');
  await crew.untilReceived('[hold across]');
  proxy.rewrite(
    () => true,
    (reply) => JSON.stringify(reply).replaceAll(pane.terminal_id, 'term_handed_off'),
  );
  await expect.poll(() => crew.agent('one')).toMatchObject({ terminal_id: 'term_handed_off' });
  crew.release('across');
  expect(await crew.outcome(across)).toMatchObject({ outcome: 'finished', answer: 'across' });

  // The text dies in the box with its agent, whose records show that nobody submitted it.
  proxy.rewrite('pane.send_input', async () => {
    await crew.crash(pane);
    await expect.poll(() => herdr.call('agent.list').then(({ agents }) => agents)).toEqual([]);
  });
  const unsent = await crew.queue('one', '[say never]');
  await expect
    .poll(() => crew.receipt(unsent))
    .toMatchObject({ delivery_state: 'not_delivered', reason: 'exited', evidence: 'records' });
  expect(copiesOf('[say never]')).toBe(0);
});

test("another kind of agent works from herdr's status, which is named, and an early finish is withdrawn", async () => {
  const crew = await createCrew();
  const { clankie, herdr } = crew;
  const pane = await herdr.addFake({ name: 'other', kind: 'amp' });
  const id = await crew.queue('other', '!first');
  await expect.poll(pane.submissions).toEqual(['Message: !first']);
  await expect
    .poll(() => crew.receipt(id))
    .toMatchObject({ delivery_state: 'delivery_unknown', reason: 'no_evidence' });

  await herdr.setStatus(pane, 'working');
  await expect
    .poll(() => crew.receipt(id))
    .toMatchObject({
      delivery_state: 'delivered',
      evidence: 'herdr_status',
      notes: ['prefix_added', 'box_not_checked'],
    });
  await herdr.setStatus(pane, 'idle');
  expect(await crew.outcome(id)).toMatchObject({ outcome: 'finished', outcome_evidence: 'herdr_status', answer: null });
  await herdr.setStatus(pane, 'blocked');
  expect(await crew.outcome(id).then(() => crew.nextDecision())).toMatchObject({
    question: 'It is waiting for input.',
    choices: [],
  });
  await expect.poll(() => crew.outcome(id)).toMatchObject({ outcome: 'blocked' });
  expect((await clankie.failure(['answer', (await crew.nextDecision()).id, '1'])).code).toBe('answer_in_pane');
  await herdr.setStatus(pane, 'done');
  await expect.poll(() => crew.outcome(id)).toMatchObject({ outcome: 'finished' });
  const story = (await clankie.events()).filter(({ type }) => type.startsWith('prompt.')).map(({ type }) => type);
  expect([story, pane.submissions().length]).toEqual([
    ['prompt.queued', 'prompt.ended', 'prompt.resumed', 'prompt.ended'],
    1,
  ]);
});

test('a prompt that is too long, empty or not a command is refused, and nothing is recorded', async () => {
  const { clankie, herdr, tell } = await createCrew();
  await herdr.addFake({ name: 'one' });
  expect((await tell('one', 'é'.repeat(limits.promptBytes / 2 + 1))).error).toMatchObject({
    code: 'limit_exceeded',
    message: 'The prompt has 204802 bytes, and the limit is 204800.',
  });
  expect((await tell('one', '\x01'.repeat(limits.promptBytes))).error.code).toBe('limit_exceeded');
  expect((await tell('one', ' \n')).error.code).toBe('invalid_input');
  expect((await tell('one', '!ls', '--command')).error.code).toBe('invalid_input');
  expect((await tell('one', 'x', '--wait', '--timeout', 'soon')).exit).toBe(2);
  expect((await clankie.json(['receipts'])).receipts).toEqual([]);
});

test('a prompt that a busy agent hands back is no longer called delivered', async () => {
  const crew = await createCrew();
  const pane = await crew.add('one', { integration: false });
  await crew.tell('one', '[hold first]');
  const { id } = await crew.tell('one', 'steer [say never]', '--now');
  await crew.clankie.json(['interrupt', 'one']);
  expect(await crew.outcome(id)).toMatchObject({
    delivery_state: 'delivery_unknown',
    reason: 'stranded',
    outcome: 'interrupted',
  });
  expect([(await crew.nextDecision()).about, crew.copiesOf('steer')]).toEqual(['prompt', 0]);
  await crew.press(pane, 'enter');
  await expect
    .poll(() => crew.receipt(id))
    .toMatchObject({ evidence: 'records', outcome: 'finished', answer: 'never' });
});

test('a pi that is run outside herdr, in the same folder, is not taken for the agent', async () => {
  const crew = await createCrew();
  const { sandbox, agentModel, clankie } = crew;
  const pane = await crew.add('one', { integration: false });
  await crew.tell('one', '[say mine]', '--wait');
  await crew.typeDraft(pane, 'a draft');
  const held = await crew.queue('one', '[say held]');
  const args = ['--provider', configurePi(sandbox, agentModel), '--model', 'm', '-p', '[say a stranger]'];
  await execa(join(sandbox.bin, 'pi'), args, {
    cwd: sandbox.home,
    env: sandbox.env,
    extendEnv: false,
    stdin: 'ignore',
  });
  expect((await clankie.json(['peek', 'one'])).last_turn.answer).toBe('mine');
  await crew.press(pane, 'ctrl+c');
  expect(await crew.outcome(held)).toMatchObject({ outcome: 'finished', answer: 'held' });
});
