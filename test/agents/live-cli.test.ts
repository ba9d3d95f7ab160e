import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attachOnce } from '../../testkit/agents/add-agent.ts';
import { whyUnavailable } from '../../testkit/agents/setup.ts';
import { createCrew } from '../delivery/support.ts';
import { createTaskWorld, installAgent } from '../work/support.ts';

// One agent or another would run, complete, attach or rewrite each of these.
const AWKWARD = [
  '$ print(1)',
  '-> later',
  '?btw why',
  'c',
  'README.md',
  'mail a@b.c about @README.md and @types/node',
  'use slice(0, 8) if n <3',
  Array.from({ length: 120 }, (_, at) => `line ${at}`).join('\n'),
];

describe.for(['gemini', 'qwen', 'omp'])('real %s, through the CLI', { timeout: 400_000 }, (kind) => {
  test('is told, answered and interrupted', async ({ skip }) => {
    skip(Boolean(whyUnavailable(kind)), whyUnavailable(kind));
    const crew = await createCrew();
    const { clankie, agentModel, tell } = crew;
    const cwd = join(crew.sandbox.home, 'shop');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'README.md'), 'A shop\n');
    const pane = await crew.add('one', { kind, cwd, approvals: true, integration: false });

    const finished = { exit: 0, delivery_state: 'delivered', evidence: 'records', outcome: 'finished' };
    expect(await tell('one', '[say Hello]', '--wait')).toMatchObject({ ...finished, answer: 'Hello' });
    for (const text of AWKWARD) {
      const before = agentModel.requests.length;
      expect(await tell('one', text, '--wait'), text).toMatchObject(finished);
      const heard = agentModel.requests.slice(before).map((request) => request.text.replaceAll(' ', ''));
      expect(heard, text).toEqual([expect.stringContaining(text.replaceAll(' ', ''))]);
    }

    const approved = await crew.queue('one', '[run touch approved]');
    const decision = await crew.nextDecision();
    expect(decision.detail).toContain('touch approved');
    await clankie.json(['answer', decision.id, '1']);
    expect(await crew.outcome(approved)).toMatchObject({ outcome: 'finished' });
    expect(existsSync(join(cwd, 'approved'))).toBe(true);

    const held = await crew.queue('one', '[hold Begun]');
    await crew.untilReceived('[hold Begun]');
    await expect.poll(() => crew.agent('one')).toMatchObject({ status: 'working' });
    expect(await clankie.json(['interrupt', 'one'])).toMatchObject({ interrupted: true });
    expect(await crew.outcome(held)).toMatchObject({ outcome: 'interrupted' });
    if (kind === 'qwen') {
      // Qwen puts an interrupted prompt back in its box, where it counts as the owner's draft.
      await expect.poll(() => crew.herdr.read(pane)).toMatch(/^> \[hold Begun]/m);
      await crew.press(pane, 'ctrl+u');
    }
    expect(await tell('one', '[http 400]', '--wait')).toMatchObject({ outcome: 'provider_error' });
  });

  test('takes a task past folder trust and a crash, until it has landed', async ({ skip }) => {
    skip(Boolean(whyUnavailable(kind)), whyUnavailable(kind));
    const world = await createTaskWorld({
      settings: (world) => ({ 'tasks.agentArgs': { [kind]: installAgent(world, kind) } }),
    });
    const { clankie, repo, plan } = world;
    await attachOnce(world.herdr);
    await clankie.json(['repo', 'set', repo.path, '--trust', 'true', '--check', 'test -e a', '--agent', kind]);
    const brief = plan('crashes', { run: 'touch begun', hold: 'never' }, 'touch a');
    const { id } = await clankie.json(['task', 'add', brief, '--repo', repo.path]);
    await world.untilAsked('crashes', 2);
    await world.untilRecorded(id);
    await world.crash(id);
    expect(await world.wait(id)).toMatchObject({ state: 'failed', reason: 'exited' });

    await clankie.json(['task', 'resume', id]);
    const task = await world.wait(id);
    expect(task, JSON.stringify([task, await world.decisions()])).toMatchObject({ state: 'verified' });
    expect(world.requestsOf('crashes').at(-1).userTexts.join()).toMatch(/Plan crashes\..*was cut off/s);
    expect(await clankie.json(['task', 'land', id])).toMatchObject({ state: 'landed' });
    expect(['begun', 'a'].map((name) => existsSync(join(repo.path, name)))).toEqual([true, true]);
  });
});
