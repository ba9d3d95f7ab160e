import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { processInfo } from '../../testkit/herdr/stand-in/processes.ts';
import { codeOf, onEachHerdr } from './backends.ts';

onEachHerdr((test) => {
  test('describes a new workspace, and focuses the first whatever was asked', async ({ sandbox, session, expect }) => {
    const ids = { workspace_id: 'w1', tab_id: 'w1:t1' };
    const shared = { focused: true, agent_status: 'unknown' };
    const created = await session.call('workspace.create', { cwd: sandbox.bin, label: 'one', focus: false });
    expect(created.workspace).toEqual({
      ...{ ...shared, workspace_id: 'w1', active_tab_id: 'w1:t1' },
      ...{ number: 1, label: 'one', pane_count: 1, tab_count: 1 },
    });
    expect(created.tab).toEqual({ ...ids, ...shared, number: 1, label: '1', pane_count: 1 });
    await expect
      .poll(() => session.pane('w1:p1'))
      .toEqual({
        ...{ ...ids, ...shared, pane_id: 'w1:p1', terminal_id: expect.stringMatching(/^term_[\da-f]+$/) },
        ...{ cwd: sandbox.bin, foreground_cwd: sandbox.bin, revision: 0 },
        // The first pane has 40 rows until herdr happens to lay it out, and then 39.
        scroll: { offset_from_bottom: 0, max_offset_from_bottom: 0, viewport_rows: expect.toBeOneOf([39, 40]) },
      });
    expect((await session.addShell()).focused).toBe(false);

    await session.call('workspace.rename', { workspace_id: 'w2', label: 'two' });
    expect((await session.call('workspace.list')).workspaces).toMatchObject([{ label: 'one' }, { label: 'two' }]);
  });

  test('opens a workspace with a missing folder in the home folder', async ({ sandbox, session, expect }) => {
    const pane = await session.addShell({ cwd: join(sandbox.root, 'missing') });
    await expect.poll(async () => (await session.pane(pane)).cwd).toBe(sandbox.home);
  });

  test('counts ids in base 32', async ({ session, expect }) => {
    const panes = await Promise.all(Array.from({ length: 33 }, () => session.addShell()));
    const expected = [...'123456789ABCDEFGHJKMNPQRSTVWXYZ0', '11'].map((number) => `w${number}:p1`);
    expect(panes.map(({ pane_id }) => pane_id).sort()).toEqual(expected.sort());
  });

  test('ignores an unknown parameter, and so splits the focused pane', async ({ session, expect }) => {
    const [focused, other] = [await session.addShell(), await session.addShell()];
    const split = async (params) => (await session.call('pane.split', { direction: 'right', ...params })).pane.tab_id;
    expect(await split({ pane_id: other.pane_id })).toBe(focused.tab_id);
    expect(await split({ target_pane_id: other.pane_id })).toBe(other.tab_id);
    expect((await session.call('pane.list', { workspace_id: other.workspace_id })).panes).toHaveLength(2);
  });

  test('renumbers a pane that changes workspace; its old id serves pane calls only', async ({ session, expect }) => {
    const { pane_id, terminal_id } = await session.addFake({ name: 'one' });
    const { workspace_id } = await session.addShell();
    const moveTo = async (destination) => (await session.call('pane.move', { pane_id, destination })).move_result;

    expect((await moveTo({ type: 'new_tab' })).pane).toMatchObject({ pane_id, tab_id: 'w1:t2' });
    expect(await moveTo({ type: 'new_tab', workspace_id })).toMatchObject({
      previous_pane_id: pane_id,
      closed_workspace_id: 'w1',
      pane: { pane_id: 'w2:p2', terminal_id },
    });
    expect((await session.pane(pane_id)).pane_id).toBe('w2:p2');
    expect(await codeOf(session.agent(pane_id))).toBe('agent_not_found');
    expect((await session.agent('one')).pane_id).toBe('w2:p2');
  });

  test('reads a screen as text or as styled runs', async ({ session, expect }) => {
    const pane = await session.addShell();
    await session.run(pane, String.raw`printf '\033[H\033[2Ja\033[1;31mb\033[0m \033[2;48;2;1;2;3m日本\033[0m  \n'`);
    await expect.poll(() => session.read(pane)).toBe('ab 日本\n$\n');
    expect(await session.read(pane, { source: 'visible', format: 'ansi' })).toBe(
      'a\x1b[0m\x1b[1m\x1b[38;5;1mb\x1b[0m \x1b[0m\x1b[2m\x1b[48;2;1;2;3m日本\x1b[0m  \r\n$ ',
    );
    expect(await session.read(pane, { format: 'ansi' })).toBe('ab 日本\n$\n');
  });

  test('reads 80 recent rows unless told otherwise', async ({ session, expect }) => {
    const { pane_id } = await session.addShell();
    await session.run(pane_id, 'seq 200');
    await expect.poll(() => session.read(pane_id, { source: 'recent', lines: 2 })).toBe('200\n$\n');
    const { read } = await session.call('pane.read', { pane_id, source: 'recent' });
    expect(read).toMatchObject({ truncated: true, revision: 0, text: expect.stringMatching(/^122\n/) });
    expect(await session.read(pane_id, { source: 'visible' })).toMatch(/^16[23]\n/);
  });

  test('types text and keys into whatever is listening', async ({ session, expect }) => {
    const { pane_id } = await session.addShell();
    await expect.poll(() => session.read(pane_id)).toContain('$');
    await session.call('pane.send_text', { pane_id, text: 'echo $((6*7))x' });
    await session.call('pane.send_keys', { pane_id, keys: ['backspace', 'y', 'Enter'] });
    await expect.poll(() => session.read(pane_id)).toContain('42y\n');
    expect(await codeOf(session.call('pane.send_keys', { pane_id, keys: ['zork'] }))).toBe('invalid_key');
  });

  test('names the foreground process, and ends it with the pane', async ({ session, expect }) => {
    const { pane_id } = await session.addShell();
    const foreground = async () =>
      (await session.call('pane.process_info', { pane_id })).process_info.foreground_processes;
    await session.run(pane_id, 'sleep 600');
    await expect.poll(foreground).toMatchObject([{ name: 'sleep', argv: ['sleep', '600'] }]);
    const [{ pid }] = await foreground();
    await session.call('pane.close', { pane_id });
    expect(await codeOf(session.pane(pane_id))).toBe('pane_not_found');
    await expect.poll(() => processInfo(pid)).toBeUndefined();
  });

  test('restarts with the same pane ids, new terminals, bare shells and a reused id', async ({ session, expect }) => {
    const fake = await session.addFake({ name: 'one' });
    const closed = await session.addShell();
    await session.call('workspace.close', { workspace_id: closed.workspace_id });
    await session.stop();
    const saved = JSON.parse(readFileSync(join(dirname(session.socket), 'session.json'), 'utf8'));
    expect(saved).toMatchObject({ version: 3, workspaces: [{ id: 'w1', custom_name: 'one' }] });

    await session.start();
    const { panes, agents } = await session.snapshot();
    expect(panes).toMatchObject([{ pane_id: fake.pane_id, agent_status: 'unknown' }]);
    expect(panes[0].terminal_id).not.toBe(fake.terminal_id);
    expect(agents).toEqual([]);
    expect((await session.addShell()).pane_id).toBe(closed.pane_id);
  });

  test('leaves a dead socket after a crash, and starts over it', async ({ session, expect }) => {
    await session.stop('SIGKILL');
    expect(await codeOf(session.call('ping'))).toBe('ECONNREFUSED');
    await session.start();
    await session.call('server.stop');
    await session.exited;
    expect(existsSync(session.socket)).toBe(false);
  });
});
