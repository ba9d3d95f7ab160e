import { afterAll, beforeAll, expect, test } from 'vitest';
import { interpose } from '../../../testkit/herdr/proxy.ts';
import { connect, makeProject } from '../../../testkit/mcp.ts';
import { createWorld } from '../../../testkit/world.ts';

let [world, proxy, mcp, root, builder, end] = [];

beforeAll(async () => {
  world = await createWorld({ start: false, onEnd: (dispose) => (end = dispose) });
  root = await makeProject(world.sandbox, 'shop', { 'AGENTS.md': 'Project instructions.' });
  builder = await world.herdr.addFake({ name: 'builder', cwd: root });
  proxy = await interpose(world.herdr);
  await world.clankie.start();
  mcp = await connect(world);
});
afterAll(() => end());

const labels = async () => (await mcp.use('inspect')).workspaces.map(({ label }) => label);

test('herdr_inspect has the layout, projects and agents, and herdr is not asked for them before', async () => {
  expect(proxy.requestsFor('session.snapshot')).toEqual([]);
  const { pane_id, tab_id, workspace_id } = builder;
  expect(await mcp.use('inspect')).toMatchObject({
    stale: false,
    workspaces: [{ workspace_id, label: 'builder', projects: [{ root, managed: true }] }],
    tabs: [{ tab_id }],
    panes: [{ pane_id, cwd: root }],
    agents: [{ name: 'builder', pane_id, workspace_id, status: 'idle' }],
    exec_sessions: [],
    workstation_info: { contract_epoch: 2, read_only: false },
  });
});

test("the skill is under 5 KB with live status and herdr's methods, and reads no project's instructions", async () => {
  const skill = await mcp.use('skill');
  expect(Buffer.byteLength(JSON.stringify(skill))).toBeLessThan(5000);
  expect(skill.runtime).toMatchObject({ herdr: 'reachable', agents: { idle: 1 }, roots: 1 });
  expect(skill.content).toMatch(/^pane\. .*send_text/m);
  expect(skill.content).not.toContain('Project instructions');
  expect((await mcp.use('skill', { include_native_reference: false })).content).not.toContain('send_text');
});

test('herdr_since gives what is new in one workspace, even after it has closed', async () => {
  const { cursor } = await mcp.use('since');
  const other = await world.herdr.addFake({ name: 'other' });
  await world.herdr.setStatus(builder, 'working');
  const named = async (workspace) =>
    (await mcp.use('since', { cursor, workspace })).events.flatMap(({ name, type }) => (name ? `${name} ${type}` : []));
  await expect.poll(() => named('builder')).toEqual(['builder agent.changed']);
  await world.herdr.call('workspace.close', { workspace_id: other.workspace_id });
  await expect.poll(() => named(other.workspace_id)).toContain('other agent.left');
  expect((await mcp.attempt('since', { workspace: 'nowhere' })).error.code).toBe('not_found');
  expect((await mcp.use('since', { cursor: 1_000_000 })).cursor_reset).toBe(true);
});

test('a large layout is answered from memory, and still follows changes', async () => {
  for (let count = 0; count < 21; count++) await world.herdr.addShell();
  const isFromMemory = async () => {
    const looks = proxy.requestsFor('session.snapshot').length;
    return (await labels()).length === 22 && proxy.requestsFor('session.snapshot').length === looks;
  };
  await expect.poll(isFromMemory).toBe(true);
  await mcp.call('workspace.rename', { workspace_id: builder.workspace_id, label: 'by the client' });
  expect(await labels()).toContain('by the client');
  await world.herdr.addShell({ label: 'by the owner' });
  await expect.poll(labels).toContain('by the owner');
});

test("in a large layout too, the very next answer has the client's new project and its edit", async () => {
  const cwd = await makeProject(world.sandbox, 'till', { a: '1' });
  const projects = async () => (await mcp.use('inspect')).workspaces.find(({ label }) => label === 'till').projects;
  const { result } = await mcp.call('workspace.create', { cwd, label: 'till' });
  expect(await projects()).toMatchObject([{ root: cwd }]);
  await expect.poll(projects).toMatchObject([{ dirty: false }]);
  await mcp.use('fs_edit', { path: `${cwd}/a`, old_string: '1', new_string: '2' });
  // It is null if Git is slow.
  expect((await projects())[0].dirty).not.toBe(false);
  await expect.poll(projects).toMatchObject([{ dirty: true }]);
  // An edit moves no pane, so herdr is not asked. Its own look every few seconds may fall in between.
  const isFromGitAlone = async () => {
    const looks = proxy.requestsFor('session.snapshot').length;
    const dirtyWith = async (content) => {
      await mcp.use('fs_write', { path: `${cwd}/a`, content, overwrite: true });
      return (await projects())[0].dirty;
    };
    const [changed, restored] = [await dirtyWith('3'), await dirtyWith('1')];
    return changed === true && restored === false && proxy.requestsFor('session.snapshot').length === looks;
  };
  await expect.poll(isFromGitAlone).toBe(true);
  await mcp.call('workspace.close', { workspace_id: result.workspace.workspace_id });
  expect((await mcp.use('inspect')).workstation_info.roots).toMatchObject([{ root }]);
});

test('when herdr is gone, what was last seen is marked stale', async () => {
  await world.herdr.stop('SIGKILL');
  await expect.poll(async () => (await world.clankie.fleet()).reachable).toBe(false);
  expect(await mcp.use('inspect')).toMatchObject({
    stale: true,
    as_of: expect.any(String),
    reason: { code: 'herdr_unreachable' },
    agents: [{ name: 'builder' }],
    workspaces: { length: 23 },
  });
  expect(await mcp.call('workspace.create')).toMatchObject({ delivery_state: 'not_delivered' });
});
