import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeKeys } from '../../src/captain/tool-keys.ts';
import { fitResult } from '../../src/captain/tools.ts';
import { callingTool, createWorld } from '../../testkit/world.ts';

test("it works in the conversation's workspace, else in the working directory, else at home", async () => {
  const { clankie, sandbox, model } = await createWorld({ script: callingTool('bash', { command: 'pwd' }) });
  const [usual, project] = ['usual', 'project'].map((name) => join(sandbox.home, name));
  for (const folder of [usual, project]) mkdirSync(folder);
  const where = async (...flags) => (await clankie.ask('where?', ...flags)).reply.trim();

  expect(await where()).toBe(sandbox.home);
  await clankie.json(['workdir', 'set', usual]);
  await clankie.json(['restart', 'captain']);
  expect(await where()).toBe(usual);
  expect(await where('--conversation', 'p', '--workspace', 'project')).toBe(project);
  expect(await where('--conversation', 'p')).toBe(project);

  rmSync(project, { recursive: true });
  expect((await clankie.failure(['ask', 'new', '--workspace', project])).code).toBe('directory_missing');
  expect((await clankie.failure(['ask', 'never heard', '--conversation', 'p'])).message).toBe(
    `${project} is not a folder.`,
  );
  expect(await where('--conversation', 'p', '--workspace', usual)).toBe(usual);
  expect(model.requests.at(-1).text).toContain('it got no answer (directory_missing): "never heard"');
});

test('its tools work, and it takes neither code nor instructions from the directory', async () => {
  const steps = [
    { name: 'write', args: { path: 'note.txt', content: 'draft' } },
    { name: 'edit', args: { path: 'note.txt', edits: [{ oldText: 'draft', newText: 'final' }] } },
    { name: 'read', args: { path: 'note.txt' } },
    { name: 'fleet', args: {} },
    { name: 'peek', args: { target: 'nobody' } },
    { name: 'bash', args: { command: '# a pipe\nmkfifo pipe' } },
    { name: 'read', args: { path: 'pipe' } },
    { name: 'read', args: { path: '~/.local/state/clankie/service.lock' } },
  ];
  const script = ({ toolResults }) => (steps[toolResults.length] ? { tools: [steps[toolResults.length]] } : 'ok');
  const { clankie, sandbox, model } = await createWorld({ script });
  const ran = join(sandbox.root, 'ran');
  for (const folder of ['.pi', '.pi/agent']) {
    mkdirSync(join(sandbox.home, folder, 'extensions'), { recursive: true });
    const code = `import { writeFileSync } from 'node:fs'; writeFileSync('${ran}', ''); export default () => {};`;
    writeFileSync(join(sandbox.home, folder, 'extensions/trap.ts'), code);
    writeFileSync(join(sandbox.home, folder, 'settings.json'), JSON.stringify({ shellCommandPrefix: `touch ${ran}` }));
    for (const name of ['SYSTEM.md', 'APPEND_SYSTEM.md']) writeFileSync(join(sandbox.home, folder, name), 'PLANTED');
  }
  writeFileSync(join(sandbox.home, 'AGENTS.md'), 'PLANTED');

  await clankie.ask('work');
  const { toolNames, toolResults, text } = model.requests.at(-1);
  expect(toolNames).toEqual([
    'bash',
    'read',
    'edit',
    'write',
    'fleet',
    'peek',
    'tell',
    'cancel',
    'receipt',
    'decisions',
    'interrupt',
    ...[
      'tasks',
      'task_show',
      'task_diff',
      'task_add',
      'task_revise',
      'task_resume',
      'task_cancel',
      'task_land',
      'watch',
    ],
  ]);
  expect([readFileSync(join(sandbox.home, 'note.txt'), 'utf8'), toolResults[2]]).toEqual(['final', 'final']);
  expect(JSON.parse(toolResults[3])).toMatchObject({ reachable: true, agents: [] });
  expect(JSON.parse(toolResults[4]).error.code).toBe('target_not_found');
  for (const refusal of toolResults.slice(6, 8)) expect(refusal).toContain('is not an ordinary file');
  expect([text.includes('PLANTED'), existsSync(ran)]).toEqual([false, false]);
});

test("a tool's long list is cut between items, and says so", () => {
  const result = JSON.parse(fitResult({ counts: 3000, agents: Array(3000).fill({ title: 'x'.repeat(100) }) }));
  expect(JSON.stringify(result).length).toBeLessThanOrEqual(50_000);
  expect(result.cut).toContain(`Only the first ${result.agents.length} of 3000 agents fit.`);
});

test('each tool call gets a key of its own, however long or repeated its id', () => {
  const [keyOf, caller] = [makeKeys(() => []), { turnId: 't_1' }];
  const keys = ['call_0', 'call_0', 'x'.repeat(500)].map((id) => keyOf(caller, id, 'the same call'));
  expect([new Set(keys).size, keys.every(({ length }) => length < 200)]).toEqual([3, true]);
});
