import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startModel } from '../../testkit/model.ts';
import { onEachHerdr } from './backends.ts';

const TOUCH = { tools: [{ name: 'bash', args: { command: 'touch marker' } }] };

async function modelFor(sandbox, script) {
  const model = await startModel(script);
  sandbox.onDispose(model.close);
  return model;
}

onEachHerdr((test) => {
  test('follows a real pi through an approval, a finish and a restart', async ({ sandbox, session, expect }) => {
    const model = await modelFor(sandbox, ({ lastRole }) => (lastRole === 'tool' ? 'Touched it 😀' : TOUCH));
    await session.addShell();
    const pi = await session.addPi({ name: 'one', model, approvals: true });
    expect(pi).toMatchObject({ agent_status: 'idle', agent_session: { source: 'herdr:pi', kind: 'path' } });

    await session.call('agent.prompt', { target: 'one', text: 'Leave a\nmarker' });
    await session.untilStatus(pi, 'blocked');
    await expect.poll(() => session.read(pi)).toContain('Run this command?\n touch marker\n\n → Yes\n   No\n');
    await session.call('agent.send_keys', { target: 'one', keys: ['enter'] });
    await session.untilStatus(pi, 'done');
    expect(existsSync(join(sandbox.home, 'marker'))).toBe(true);
    expect(model.requests[0].lastUserText).toBe('Leave a\nmarker');
    expect(readFileSync(pi.agent_session.value, 'utf8')).toContain('Touched it 😀');

    await session.call('pane.send_text', { pane_id: pi.pane_id, text: 'draft' });
    await expect
      .poll(() => session.read(pi, { source: 'visible', format: 'ansi' }))
      .toContain('─\x1b[0m\r\ndraft\x1b[0m\x1b[7m \x1b[0m ');

    await session.stop();
    await session.start();
    expect(await session.agent('one')).toMatchObject({ agent_status: 'idle', agent_session: pi.agent_session });
    await expect.poll(() => session.read(pi)).toContain('Touched it');
  });

  test('lets a prompt approve a dialog that it was not told of', async ({ sandbox, session, expect }) => {
    const model = await modelFor(sandbox, ({ lastRole }) => (lastRole === 'tool' ? 'ok' : TOUCH));
    const pi = await session.addPi({ name: 'one', model, approvals: 'silent' });
    await session.call('agent.prompt', { target: 'one', text: 'Leave a marker' });
    await expect.poll(() => session.read(pi)).toContain('Run this command?');
    await session.untilStatus(pi, 'working');

    await session.call('agent.prompt', { target: 'one', text: 'Do not run that' });
    await session.untilStatus(pi, 'idle');
    expect(existsSync(join(sandbox.home, 'marker'))).toBe(true);
    expect(model.requests.at(-1).text).not.toContain('Do not run that');
  });

  test('shows a working pi as idle without the integration', async ({ sandbox, session, expect }) => {
    const model = await modelFor(sandbox, () => ({ text: 'Thinking it over', holdUntil: new Promise(() => {}) }));
    const pi = await session.addPi({ name: 'one', model, integration: false });
    expect(pi.agent_session).toBeUndefined();
    await session.call('agent.prompt', { target: 'one', text: 'Think' });
    await expect.poll(() => session.read(pi)).toContain('Thinking it over');
    expect((await session.agent(pi)).agent_status).toBe('idle');

    await session.call('agent.send_keys', { target: 'one', keys: ['esc'] });
    await expect.poll(() => model.requests[0].aborted).toBe(true);
  });
});
