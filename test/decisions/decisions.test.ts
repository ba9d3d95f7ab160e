import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { interpose } from '../../testkit/herdr/proxy.ts';
import { startTmux, tmuxMissing } from '../../testkit/tmux.ts';
import { callingTool, censusesIn } from '../../testkit/world.ts';
import { createCrew } from '../delivery/support.ts';

test('an answer is sent once, and only to the dialog that asked', async () => {
  const crew = await createCrew({ start: false });
  const { clankie, herdr, sandbox } = crew;
  const pane = await crew.add('one', { integration: false, approvals: 'silent' });
  const proxy = await interpose(herdr);
  await clankie.start();
  const ran = (name) => existsSync(join(sandbox.home, name));
  // The owner prompts it by hand, and herdr never notices the dialog.
  const provoke = async (name) => {
    await expect.poll(async () => (await crew.agent('one')).status).toMatch(/idle|done/);
    await herdr.call('pane.send_input', { pane_id: pane.pane_id, text: `[run touch ${name}]`, keys: ['enter'] });
    await expect.poll(async () => JSON.stringify(await crew.decisions())).toContain(`touch ${name}`);
    return crew.nextDecision();
  };

  const first = await provoke('first');
  expect(first.choices).toEqual([
    { id: '1', label: 'Yes' },
    { id: '2', label: 'No' },
  ]);
  expect((await herdr.pane(pane)).agent_status).toBe('idle');
  await clankie.json(['restart']);
  expect(await crew.decisions()).toEqual([first]);
  expect((await clankie.failure(['answer', first.id, 'y'])).hint).toBe('The choices are 1 (Yes), 2 (No).');
  const both = await Promise.all([1, 2].map(() => clankie.run(['answer', first.id, 'no', '--json'])));
  expect(both.map(({ stdout }) => JSON.parse(stdout).error?.code).sort()).toEqual(['decision_closed', undefined]);
  expect(proxy.requestsFor('agent.send_keys')).toHaveLength(1);

  // While the service is away, the owner answers in the pane, and the agent asks something else.
  const second = await provoke('second');
  await clankie.json(['stop']);
  await crew.press(pane, 'enter');
  await expect.poll(async () => ran('second') && !(await herdr.read(pane)).includes('Working')).toBe(true);
  await herdr.call('pane.send_input', { pane_id: pane.pane_id, text: '[run touch third]', keys: ['enter'] });
  await expect.poll(() => herdr.read(pane)).toMatch(/touch third[\s\S]*Yes/);
  await clankie.start();
  expect((await clankie.failure(['answer', second.id, 'yes'])).code).toBe('decision_closed');
  expect([proxy.requestsFor('agent.send_keys').length, ran('first'), ran('third')]).toEqual([1, false, false]);

  // The owner has moved the selection to No, and Yes still means Yes.
  await crew.press(pane, 'down');
  await expect.poll(() => herdr.read(pane)).toContain('→ No');
  await clankie.json(['answer', (await crew.nextDecision()).id, 'Yes']);
  await expect.poll(() => ran('third')).toBe(true);
  expect(proxy.requests.filter(({ method }) => method.includes('focus'))).toEqual([]);
  const other = await herdr.addShell();
  await herdr.call('pane.focus', { pane_id: other.pane_id });
  await clankie.json(['focus', 'one']);
  expect((await herdr.snapshot()).focused_pane_id).toBe(pane.pane_id);
});

test('the captain tells through the gate, and answers only if the settings allow it', async () => {
  const crew = await createCrew();
  const { clankie, model, sandbox } = crew;
  await crew.add('one', { approvals: true });
  const have = async (name, args) => {
    model.script = callingTool(name, args);
    return (await clankie.ask('go')).reply;
  };

  const receipt = JSON.parse(await have('tell', { target: 'one', text: '![run touch approved]', wait: true }));
  expect(receipt).toMatchObject({ caller: 'captain', notes: ['prefix_added'], outcome: 'blocked' });
  const id = receipt.decision_id;
  expect(censusesIn(model.requests.at(-1)).join()).toMatch(/Blocked.*\n- \S+ one .*asks "/);
  expect(model.requests.at(-1).toolNames).not.toContain('answer');
  const tries = [`answer ${id} 1`, 'config set captain.mayAnswer true', 'tell one x --blind'].map(
    (words) => `clankie ${words} --json;`,
  );
  const refusals = (await have('bash', { command: `${tries.join(' ')} true` })).trim().split('\n');
  expect(refusals.map((line) => JSON.parse(line).error.code)).toEqual(['forbidden', 'forbidden', 'forbidden']);
  expect(existsSync(join(sandbox.home, 'approved'))).toBe(false);

  await clankie.json(['config', 'set', 'captain.mayAnswer', 'true']);
  await clankie.json(['restart']);
  expect(JSON.parse(await have('answer', { id, choice: '1' })).choice.label).toBe('Yes');
  await expect.poll(() => crew.outcome(receipt.id)).toMatchObject({ outcome: 'finished' });
  expect((await clankie.events()).find(({ type }) => type === 'decision.closed')).toMatchObject({
    answer: 'Yes',
    by: 'captain',
  });
});

test('a prompt that is held for long is raised, and the owner can cancel it or send it blind', async () => {
  const crew = await createCrew({ settings: { 'delivery.raiseAfterSeconds': 1 } });
  const { clankie, herdr, sandbox } = crew;
  // herdr takes it for pi, and its screen is like no pi that Clankie knows.
  const script = join(sandbox.root, 'pi');
  writeFileSync(script, '#!/bin/sh\nclear; echo a new design\nwhile read -r line; do touch "$line"; done\n', {
    mode: 0o755,
  });
  const pane = await herdr.addShell();
  await herdr.run(pane, script);
  await herdr.untilStatus(pane, 'idle');

  const [unwanted, wanted] = [await crew.queue(pane.pane_id, 'unwanted'), await crew.queue(pane.pane_id, 'wanted')];
  const held = await crew.nextDecision();
  expect((await clankie.run(['decisions'])).stdout.split('\n')).toEqual([
    `${held.ref}: A prompt is still waiting: Clankie does not recognise the agent's screen.`,
    '  │ unwanted',
    '  wait  Keep waiting',
    '  cancel  Cancel the prompt',
    '  send  Send it anyway',
    `  clankie answer ${held.id} CHOICE`,
  ]);
  await clankie.json(['answer', held.id, 'cancel']);
  expect(await crew.receipt(unwanted)).toMatchObject({ delivery_state: 'not_delivered', reason: 'cancelled' });
  await clankie.json(['answer', (await crew.nextDecision()).id, 'send']);
  await expect.poll(() => existsSync(join(sandbox.home, 'wanted'))).toBe(true);
  expect([existsSync(join(sandbox.home, 'unwanted')), (await crew.receipt(wanted)).notes]).toEqual([
    false,
    ['box_not_checked'],
  ]);
});

test('the console tells an agent, shows its decision and answers it', async ({ skip }) => {
  skip(Boolean(tmuxMissing), tmuxMissing);
  const crew = await createCrew();
  await crew.add('one', { approvals: true });
  const tmux = await startTmux(crew.sandbox, { env: crew.clankie.env });
  await tmux.enter('clankie');
  await tmux.see('1 idle');
  await tmux.enter('/tell one please [run touch approved]');
  await tmux.see("it is in the agent's own records", '1 blocked one', '1 decision for you');
  await tmux.enter('/decisions');
  await tmux.see('touch approved', 'Go to the pane');
  // Nothing is selected at first, so the first Enter approves nothing.
  await tmux.press('Enter');
  await tmux.press('Down', 'Enter');
  await tmux.see('Answered one: Yes');
  await tmux.seeNo('decision for you');
  await expect.poll(() => existsSync(join(crew.sandbox.home, 'approved'))).toBe(true);
  expect(crew.model.requests).toEqual([]);
});
