import { open, requestLine } from '../../testkit/herdr/socket.ts';
import { codeOf, onEachHerdr } from './backends.ts';

onEachHerdr((test) => {
  test('pastes a prompt whole, lines and all', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    const text = `first\n${'é😀 '.repeat(3000)}\nlast`;
    await session.call('agent.prompt', { target: 'one', text });
    await expect.poll(fake.submissions).toEqual([text]);
  });

  test('merges prompts that are sent at once', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    await Promise.all([...'abcde'].map((text) => session.call('agent.prompt', { target: 'one', text })));
    await expect.poll(fake.submissions).toHaveLength(5);
    expect([...fake.submissions().join('')].sort()).toEqual([...'abcde']);
    expect(fake.submissions()).toContain('');
  });

  test('submits a draft along with the prompt', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    await session.call('pane.send_text', { pane_id: fake.pane_id, text: 'my draft ' });
    await session.call('agent.prompt', { target: 'one', text: 'the prompt' });
    await expect.poll(fake.submissions).toEqual(['my draft the prompt']);
  });

  test('lets a paste terminator turn one prompt into two', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    await session.call('agent.prompt', { target: 'one', text: 'first\x1b[201~\rsecond' });
    await expect.poll(fake.submissions).toEqual(['first', 'second']);
  });

  test('refuses some prompts without typing, but not one to a working agent', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one', status: 'blocked' });
    const prompt = (target, text) => codeOf(session.call('agent.prompt', { target, text }));
    expect(await prompt('one', 'lost')).toBe('agent_blocked');
    expect(await prompt('one', '')).toBe('empty_agent_prompt');
    expect(await prompt(fake.terminal_id, 'lost')).toBe('agent_not_found');
    await session.setStatus(fake, 'working');
    expect(await prompt(fake.pane_id, 'typed')).toBe('ok');
    await expect.poll(fake.submissions).toEqual(['typed']);
  });

  test('calls a turn that is too short to see stalled, though it ran', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    const prompt = (text, wait) => codeOf(session.call('agent.prompt', { target: 'one', text, wait }));
    expect(await prompt('quick', {})).toBe('agent_prompt_stalled');
    expect(await prompt('again', { timeout_ms: 500 })).toBe('timeout');
    await expect.poll(fake.submissions).toEqual(['quick', 'again']);
  });

  test('reports a crash in mid-turn as done, and then releases the agent', async ({ session, expect }) => {
    await session.addShell();
    const { pane_id } = await session.addFake({ name: 'one' });
    await session.setStatus(pane_id, 'working');
    const { events } = await session.subscribe([{ type: 'pane.agent_detected' }]);

    const { agent } = await session.call('agent.prompt', { target: 'one', text: '[crash]', wait: {} });
    expect(agent).toMatchObject({ name: 'one', agent_status: 'done' });
    await expect
      .poll(() => events.find(({ data }) => data.released)?.data)
      .toMatchObject({ pane_id, agent: 'pi', final_status: 'done' });
    await session.untilStatus(pane_id, 'unknown');
    expect(await codeOf(session.agent('one'))).toBe('agent_not_found');
  });

  test('ends a wait at once on a status that already matches, else at its timeout', async ({ session, expect }) => {
    await session.addFake({ name: 'one' });
    expect((await session.call('agent.wait', { target: 'one' })).agent.agent_status).toBe('idle');
    const never = session.call('agent.wait', { target: 'one', until: ['working'], timeout_ms: 200 });
    expect(await codeOf(never)).toBe('timeout');
  });

  test('ends a wait when its pane is closed, but not when its workspace is', async ({ session, expect }) => {
    const [hung, ended] = await Promise.all([0, 1].map(() => session.addFake({ status: 'working' })));
    // The submission proves that the wait has begun.
    const [hungWait, endedWait] = [hung, ended].map(({ pane_id }) =>
      open(session.socket, requestLine('agent.prompt', { target: pane_id, text: 'go', wait: {} })),
    );
    await expect.poll(() => [...hung.submissions(), ...ended.submissions()]).toEqual(['go', 'go']);

    await session.call('workspace.close', { workspace_id: hung.workspace_id });
    await session.call('pane.close', { pane_id: ended.pane_id });
    expect(await endedWait.closed).toMatchObject([{ error: { code: 'agent_not_running' } }]);
    await session.addFake();
    expect(hungWait.lines).toEqual([]);
  });
});
