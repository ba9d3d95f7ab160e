import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect, makeProject } from '../../../testkit/mcp.ts';
import { createCrew } from '../../delivery/support.ts';

const FILES = { 'sum.sh': 'echo $(($1 - $2))\n', 'test.sh': '[ "$(sh sum.sh 2 3)" = 5 ] && echo passed\n' };
const PATCH = '*** Begin Patch\n*** Update File: sum.sh\n@@\n-echo $(($1 - $2))\n+echo $(($1 + $2))\n*** End Patch\n';
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

let [crew, end] = [];

beforeAll(async () => {
  crew = await createCrew({ onEnd: (dispose) => (end = dispose) });
  await crew.add('reviewer');
});
afterAll(() => end());

test.for([
  ['v1', 'stdio'],
  ['v2', 'stdio'],
  ['v1', 'http'],
  ['v2', 'http'],
])('the %s client mends a project over %s, through MCP alone', async ([sdk, over]) => {
  const label = `${sdk}-${over}`;
  const cwd = await makeProject(crew.sandbox, label, FILES);
  const { client, use } = await connect(crew, { sdk, over });
  expect((await client.listTools()).tools).toHaveLength(18);

  await use('call', { method: 'workspace.create', params: JSON.stringify({ cwd, label }) });
  const [{ root }] = (await use('inspect')).workspaces.find((each) => each.label === label).projects;
  expect(root).toBe(cwd);
  expect((await use('exec', { workspace: label, command: 'sh test.sh' })).exit_code).toBe(1);

  const { matches } = await use('fs_grep', { root, pattern: '$1 - $2' });
  expect(matches).toMatchObject([{ file: expect.stringContaining('sum.sh'), line: 1 }]);
  expect((await use('fs_read', { path: join(root, 'sum.sh') })).content).toContain('$1 - $2');
  const patch = () => use('fs_patch', { root, patch: PATCH, idempotency_key: `patch ${label}` });
  expect(await patch()).toMatchObject({ additions: 1, removals: 1, idempotent_replay: false });
  expect(await patch()).toMatchObject({ additions: 1, idempotent_replay: true });

  const { session_id } = await use('exec_start', { root, command: 'sh test.sh' });
  await expect.poll(() => use('exec_read', { session_id })).toMatchObject({ exit_code: 0, text: 'passed\n' });
  expect((await use('git', { root, action: 'diff' })).output).toContain('+echo $(($1 + $2))');

  const text = `Review ${root}. [say ${label} is fine]`;
  const review = await use('prompt', { target: 'reviewer', text, wait: { timeout_ms: 50_000 } });
  expect(review).toMatchObject({ submitted: true, outcome: 'finished', answer: `${label} is fine` });
  expect(crew.copiesOf(text)).toBe(1);
});

test('the remaining tools reach their operations, each behind its grant', async () => {
  const root = await makeProject(crew.sandbox, 'rest', FILES);
  const [{ client, use, call, attempt }, reader] = [await connect(crew), await connect(crew, { grants: ['read'] })];
  await call('workspace.create', { cwd: root });
  await expect.poll(async () => (await attempt('fs_list', { path: root })).entries).toHaveLength(2);

  const path = join(root, 'notes/today.md');
  expect(await use('fs_write', { path, content: 'one' })).toMatchObject({ created: true });
  await use('fs_edit', { path, old_string: 'one', new_string: 'two' });
  expect((await reader.attempt('fs_edit', { path, old_string: 'two', new_string: '' })).error.code).toBe('forbidden');
  expect(readFileSync(path, 'utf8')).toBe('two');

  writeFileSync(join(root, 'dot.png'), PIXEL, 'base64');
  const { content } = await client.callTool({ name: 'herdr_fs_image', arguments: { path: join(root, 'dot.png') } });
  expect(content[1]).toEqual({ type: 'image', data: PIXEL, mimeType: 'image/png' });
  expect(content[0].text).not.toContain(PIXEL);

  const { session_id } = await use('exec_start', { root, command: 'sleep 600' });
  expect((await use('inspect')).exec_sessions).toContainEqual(expect.objectContaining({ session_id }));
  expect((await reader.attempt('exec_kill', { session_id })).error.code).toBe('forbidden');
  expect((await use('exec_kill', { session_id })).killed).toBe(true);
});
