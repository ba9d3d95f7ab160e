import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CALLER_VARIABLE } from '../../../src/core/callers.ts';
import { interpose } from '../../../testkit/herdr/proxy.ts';
import { connect, makeProject } from '../../../testkit/mcp.ts';
import { createWorld } from '../../../testkit/world.ts';

let [world, proxy, mcp, end] = [];

beforeAll(async () => {
  world = await createWorld({ start: false, onEnd: (dispose) => (end = dispose) });
  proxy = await interpose(world.herdr);
});
afterAll(() => end());

test('a start-up that is refused is the result of a call, and the bridge starts the service once it can', async () => {
  const { clankie } = world;
  const chosen = { 'herdr.runtime': 'external' };
  clankie.writeSettings({ ...chosen, 'herdr.session': 'absent' });
  mcp = await connect(world, { over: 'stdio', sdk: 'v1', flags: ['--name', 'editor'] });
  expect((await mcp.client.listTools()).tools).toHaveLength(18);
  expect((await mcp.attempt('inspect')).error.code).toBe('herdr_session_unavailable');
  clankie.writeSettings(chosen);
  expect((await mcp.use('inspect')).reachable).toBe(true);
});

test('a call with no key that a crash cuts is not run again, and a cursor outlives the crash', async () => {
  const before = await mcp.use('since');
  const held = Promise.withResolvers();
  proxy.delay('workspace.create', held.promise, { times: 1 });
  const creating = mcp.call('workspace.create', { label: 'once' });
  await expect.poll(async () => (await world.herdr.snapshot()).workspaces).toHaveLength(1);
  await world.clankie.kill();
  held.resolve();
  const { error, receipt_id } = await creating;
  expect([error.code, proxy.requestsFor('workspace.create').length]).toEqual(['delivery_unknown', 1]);
  expect((await mcp.call('clankie.receipt.show', { id: receipt_id })).result.caller).toBe('mcp:editor');

  const after = await mcp.use('since', { cursor: before.cursor });
  expect(after).toMatchObject({
    cursor_reset: false,
    events: [{ cursor: before.cursor + 1, type: 'service.started' }],
  });
  expect(after.boot_id).not.toBe(before.boot_id);
});

test('a command that a crash cuts runs once, and its call still gets the output', async () => {
  const root = await makeProject(world.sandbox, 'project', { runs: '' });
  await world.herdr.addShell({ cwd: root });
  const command = 'echo once >> runs; until [ -e go ]; do sleep 0.1; done; cat runs';
  const running = mcp.use('exec', { project_root: root, command, timeout_ms: 50_000 });
  await expect.poll(() => readFileSync(join(root, 'runs'), 'utf8')).toBe('once\n');
  await expect
    .poll(async () => (await mcp.call('clankie.receipt.list')).result.receipts[0].delivery_state)
    .toBe('delivered');
  await world.clankie.kill();
  writeFileSync(join(root, 'go'), '');
  expect(await running).toMatchObject({ exit_code: 0, output: 'once\n', idempotent_replay: true });
});

test('a wait rides out a restart', async () => {
  const agent = await world.herdr.addFake({ name: 'slow', status: 'working' });
  const waiting = mcp.call('agent.wait', { target: 'slow', until: ['blocked'], timeout_ms: 50_000 });
  await expect.poll(() => proxy.requestsFor('agent.wait')).toHaveLength(1);
  await world.clankie.json(['restart']);
  await world.herdr.setStatus(agent, 'blocked');
  expect((await waiting).result.agent.agent_status).toBe('blocked');
});

test("--grants narrows the owner's, and cannot widen the captain's", async () => {
  const env = { [CALLER_VARIABLE]: 'turn' };
  const captain = await connect(world, { over: 'stdio', sdk: 'v1', grants: ['read', 'approve'], env });
  expect((await captain.use('skill')).runtime.grants).toEqual(['read']);
  expect((await captain.call('clankie.answer', { id: 'd', choice: '1' })).error.code).toBe('forbidden');
  expect((await mcp.call('clankie.answer', { id: 'd', choice: '1' })).error.code).toBe('not_found');
  expect((await mcp.call('clankie.client.add', { name: 'mine' })).error.code).toBe('forbidden');
});

test('the bridge answers what was piped in before it ends, and writes nothing but the protocol', async () => {
  const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'script', version: '1' } };
  const watch = { name: 'herdr_call', arguments: { method: 'clankie.decisions.watch' } };
  const requests = [
    { jsonrpc: '2.0', id: 1, method: 'initialize', params: hello },
    { jsonrpc: '2.0', id: 2, method: 'tools/call', params: watch },
  ];
  const input = `not JSON\n${requests.map((request) => `${JSON.stringify(request)}\n`).join('')}`;
  const { exitCode, stdout } = await world.clankie.run(['mcp'], { input });
  const replies = stdout.split('\n').map((line) => JSON.parse(line));
  expect([exitCode, replies.map(({ id }) => id)]).toEqual([0, [1, 2]]);
  expect(JSON.parse(replies[1].result.content[0].text).ok).toBe(true);
});

test.for(['v1', 'v2'])('a call far over the limit is refused, and the %s client keeps its connection', async (sdk) => {
  const { attempt, use } = await connect(world, { sdk, over: 'stdio' });
  const writing = attempt('fs_write', { path: '/a', content: '"id":7}'.repeat(1_500_000) });
  await expect(writing).rejects.toThrow('A request may be 4000000 bytes.');
  await use('since');
});
