// The eight ways in which typing at an agent goes wrong, each counted by what the agent's model received.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sendSignal } from '../../src/hosts/signal.ts';
import { shellCall } from '../../testkit/agents/model.ts';
import { createCrew } from './support.ts';

const OPT_IN = 'set CLANKIE_TEST_AGENTS to the folder that holds claude, codex and opencode';
const CASES = ['pi', 'claude', 'codex', 'opencode'].flatMap((kind) => [
  { kind, integration: false },
  { kind, integration: true },
]);

describe.each(CASES)('$kind, with its integration: $integration', ({ kind, integration }) => {
  async function setUp({ skip }) {
    skip(kind !== 'pi' && !process.env.CLANKIE_TEST_AGENTS, OPT_IN);
    const crew = await createCrew();
    const cwd = join(crew.sandbox.home, 'project');
    mkdirSync(cwd);
    const approvals = kind === 'pi' && !integration ? 'silent' : true;
    return { ...crew, cwd, pane: await crew.add('one', { kind, integration, cwd, approvals }) };
  }

  test('prompts arrive whole, apart, in order and once, and never as commands', async (context) => {
    const { clankie, agentModel, cwd, pane, tell, copiesOf } = await setUp(context);
    const messageWith = (text) => agentModel.requests.at(-1).userTexts.find((each) => each.includes(text));

    // A turn that is too short for herdr to see.
    expect(await tell('one', 'quick [say hello]', '--wait', '--key', 'k')).toMatchObject({
      exit: 0,
      delivery_state: 'delivered',
      evidence: 'records',
      outcome: 'finished',
      answer: 'hello',
      replayed: false,
      tokens: { output_tokens: 12 },
    });
    expect(await tell('one', 'quick [say hello]', '--wait', '--key', 'k')).toMatchObject({
      answer: 'hello',
      replayed: true,
    });

    // Five at once, by name and by pane id. Each goes out before the one before it has been answered.
    const five = [1, 2, 3, 4, 5].map((n) => `job-${n} [say done-${n}]`);
    const sending = five.map((text, at) =>
      clankie.client.call('tell', { target: at % 2 ? 'one' : pane.pane_id, text, wait: true }, { waitMs: 0 }),
    );
    expect((await Promise.all(sending)).map(({ answer }) => answer)).toEqual([1, 2, 3, 4, 5].map((n) => `done-${n}`));
    const jobs = agentModel.requests
      .at(-1)
      .userTexts.map((text) => text.match(/job-\d/g)?.join('+'))
      .filter(Boolean);
    expect(jobs).toEqual(['job-1', 'job-2', 'job-3', 'job-4', 'job-5']);

    for (const [text, arrives, notes] of [
      ['a\x1b[201~\rb\x03c [say 1]', 'a\\x1b[201~\\x0db\\x03c', ['controls_escaped']],
      ['!touch ran # [say 2]', 'Message: !touch ran', ['prefix_added']],
      [' /new [say 3]', 'Message:  /new', ['prefix_added']],
      ['[say 4] ends in \\', 'ends in \\', ['space_added']],
      ['[say 5] look at @README.md', 'look at @README.md', ['space_added']],
      ['[say 7] listen on :100', 'listen on :100', ['space_added']],
      ['zero\u200bwidth [say 8]', 'zero\\u200bwidth', ['controls_escaped']],
      ['one\n\ttwo\n\nπ😀 four\nfive [say 6]', 'π😀 four\nfive', []],
    ]) {
      expect(await tell('one', text, '--wait')).toMatchObject({
        exit: 0,
        evidence: 'records',
        notes,
        answer: /\[say (\d)/.exec(text)[1],
      });
      expect([text, copiesOf(arrives)]).toEqual([text, 1]);
    }
    expect(existsSync(join(cwd, 'ran'))).toBe(false);

    const lines = Array.from({ length: 2500 }, (_, at) => `line ${at} `.padEnd(79, 'x')).join('\n');
    expect(await tell('one', `${lines}\n[say long]`, '--wait')).toMatchObject({
      exit: 0,
      evidence: 'records',
      answer: 'long',
    });
    expect(messageWith('[say long]').includes(lines)).toBe(true);
    expect(copiesOf('quick [say hello]')).toBe(1);

    const renewing = await tell('one', kind === 'claude' ? '/clear' : '/new', '--command');
    expect(renewing).toMatchObject({ exit: 0, delivery_state: 'delivered' });
    // Codex first asks where the new conversation should run.
    const { decision_id } = await clankie.client.call('receipt.show', { id: renewing.id, wait: true });
    if (decision_id) await clankie.json(['answer', decision_id, '1']);
    await expect
      .poll(async () => (await clankie.client.call('receipt.show', { id: renewing.id })).outcome)
      .not.toBe(null);
    expect(await tell('one', '[say afresh]', '--wait')).toMatchObject({ answer: 'afresh' });
    expect(messageWith('quick [say hello]')).toBeUndefined();
  });

  test('a draft, a dialog and a crash are each seen for what they are', async (context) => {
    const crew = await setUp(context);
    const { clankie, herdr, cwd, pane, tell, queue, outcome, untilHeld, copiesOf } = crew;

    await crew.typeDraft(pane, 'my half thought');
    const behindDraft = await queue('one', 'after the draft [say ok]');
    await untilHeld(behindDraft, 'draft');
    expect(await herdr.read(pane)).toContain('my half thought');
    await crew.press(pane, 'ctrl+c');
    expect(await outcome(behindDraft)).toMatchObject({ outcome: 'finished' });
    expect([copiesOf('after the draft'), copiesOf('my half thought')]).toEqual([1, 0]);

    const asking = await tell('one', '[run touch approved]', '--wait');
    expect(asking).toMatchObject({ exit: 1, delivery_state: 'delivered', outcome: 'blocked' });
    const behindDialog = await queue('one', 'after the dialog [say ok]', { now: true });
    await untilHeld(behindDialog, 'dialog');
    expect(await clankie.json(['interrupt', 'one'])).toMatchObject({ interrupted: false, reason: 'dialog' });
    expect(await crew.agent('one')).toMatchObject({ status: 'blocked', evidence: 'screen' });
    expect(existsSync(join(cwd, 'approved'))).toBe(false);
    const { decisions } = await clankie.json(['decisions']);
    expect(decisions).toMatchObject([{ id: asking.decision_id, name: 'one' }]);
    expect(decisions[0].question + decisions[0].detail).toContain('touch approved');
    await clankie.json(['answer', asking.decision_id, '1']);
    expect(await outcome(behindDialog)).toMatchObject({ outcome: 'finished', answer: 'ok' });
    expect([existsSync(join(cwd, 'approved')), copiesOf('after the dialog')]).toEqual([true, 1]);

    // Approvals in a row, each answered the moment that it shows.
    const { script } = crew.agentModel;
    const steps = ['a', 'b', 'c'];
    crew.agentModel.script = (request) =>
      steps.length > 0 ? shellCall(request, `touch ${steps.shift()}`) : 'all three';
    let chain = await tell('one', 'do three things', '--wait');
    for (const step of ['a', 'b', 'c']) {
      // One that was read half drawn would lack its command.
      expect(await crew.decisions()).toMatchObject([
        { id: chain.decision_id, detail: expect.stringContaining(`touch ${step}`) },
      ]);
      await clankie.client.call('answer', { id: chain.decision_id, choice: '1' });
      chain = await outcome(chain.id);
    }
    expect(chain).toMatchObject({ outcome: 'finished', answer: 'all three' });
    crew.agentModel.script = script;

    const stopped = await queue('one', '[hold stopped]');
    await crew.untilReceived('[hold stopped]');
    await expect.poll(() => clankie.json(['interrupt', 'one'])).toMatchObject({ interrupted: true });
    expect(await outcome(stopped)).toMatchObject({ delivery_state: 'delivered', outcome: 'interrupted' });
    // Interrupted early enough, Claude puts the prompt back in its box.
    if ((await clankie.json(['peek', 'one'])).box === 'draft') await crew.press(pane, 'ctrl+c');

    const doomed = await queue('one', '[hold doomed]');
    await crew.untilReceived('[hold doomed]');
    const orphan = await queue('one', 'touch typed-at-a-shell');
    await untilHeld(orphan, 'working');
    await crew.crash(pane);
    expect(await outcome(doomed)).toMatchObject({ delivery_state: 'delivered', outcome: 'exited', answer: null });
    expect(await outcome(orphan)).toMatchObject({ delivery_state: 'not_delivered', reason: 'exited' });
    expect((await tell(pane.pane_id, 'touch typed-at-a-shell')).error.code).toBe('target_not_found');
    expect(await herdr.read(pane)).not.toContain('typed-at-a-shell');
  });
});

test('a dead agent that its shell has not yet collected is no successor to itself', async () => {
  const { herdr, clankie, sandbox, queue, outcome } = await createCrew();
  const { pane_id } = await herdr.addFake({ name: 'one', status: 'working' });
  await expect.poll(async () => (await clankie.fleet()).agents[0]?.status).toBe('working');
  const held = await queue('one', 'never typed');
  const { shell_pid } = (await herdr.call('pane.process_info', { pane_id })).process_info;
  sendSignal(shell_pid, 'SIGSTOP');
  sandbox.onDispose(() => void sendSignal(shell_pid, 'SIGCONT'));
  await clankie.kill();
  await herdr.crashForeground(pane_id);
  await clankie.start();
  expect(await outcome(held)).toMatchObject({ delivery_state: 'not_delivered', outcome: 'exited' });
});
