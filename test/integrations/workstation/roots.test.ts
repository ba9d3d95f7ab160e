import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { envelope, makeProject, shareWorkstation } from './support.ts';

// The state is inside a managed project, which is the worst case.
const { call, refusal, project, sandbox, managed, herdr, clankie, settings } = await shareWorkstation({
  herdr: true,
  prepare: ({ root }) => ({ CLANKIE_HOME: join(root, 'managed/holder/state') }),
});

const outcome = (name, input) =>
  call(name, input).then(
    () => 'allowed',
    ({ code }) => code,
  );
const read = (path) => outcome('fs.read', { path });
const write = (path) => outcome('fs.write', { path, content: 'x', overwrite: true, confirm_dirty: true });
const rootAt = async (path) => (await call('roots')).roots.find(({ root }) => root === path);

test('a project is in reach while a plain shell has it open', async () => {
  const { root, at, write: change } = project({ 'src/a': 'a', b: 'b' }, sandbox.root);
  expect(await refusal('fs.read', { path: at('b') })).toMatchObject({
    code: 'outside_managed_roots',
    roots: [managed],
  });
  const { workspace_id } = await herdr.addShell({ cwd: at('src') });
  expect(await read(at('b'))).toBe('allowed');
  expect(await read(`${root}-beside/b`)).toBe('outside_managed_roots');
  expect(await read(`${root}/../bin/node`)).toBe('outside_managed_roots');
  expect(await read('b')).toBe('invalid_input');
  await expect.poll(() => rootAt(root)).toMatchObject({ dirty: false });
  change({ b: 'changed' });
  expect((await rootAt(root)).dirty).not.toBe(false);
  await expect.poll(() => rootAt(root)).toEqual({ root, source: 'pane', workspace_ids: [workspace_id], dirty: true });
  expect(await rootAt(managed)).toMatchObject({ source: 'settings', dirty: null });
  await herdr.call('workspace.close', { workspace_id });
  await expect.poll(() => read(at('b'))).toBe('outside_managed_roots');
});

test('a pane opens up neither a home that is kept in Git nor a plain folder', async () => {
  makeProject(sandbox.home, { 'notes/a': 'a' });
  const { workspace_id: workspace } = await herdr.addShell({ cwd: join(sandbox.home, 'notes') });
  expect(await read('~/notes/a')).toBe('outside_managed_roots');
  expect(await outcome('exec', { workspace, command: 'true' })).toBe('outside_managed_roots');
});

test('no link leads out, to a secret or into .git', async () => {
  const { root, at } = project({ '.env': 'HUSH' });
  const outside = project({ a: 'HUSH' }, sandbox.root);
  const links = {
    file: outside.at('a'),
    folder: outside.root,
    dangling: outside.at('new'),
    env: '.env',
    git: '.git',
    loop: 'loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, at(name));
  for (const name of ['file', 'folder/a', 'folder/new/deep', 'dangling']) {
    expect([name, await read(at(name)), await write(at(name))]).toEqual([name, 'symlink_escape', 'symlink_escape']);
  }
  expect(await outcome('fs.list', { path: at('folder') })).toBe('symlink_escape');
  expect(await outcome('job.start', { root: at('folder'), command: 'true' })).toBe('symlink_escape');
  expect([await read(at('env')), await read(at('git/config'))]).toEqual(['secret_path_denied', 'secret_path_denied']);
  expect([await write(at('git/hooks/x')), await read(at('loop'))]).toEqual(['git_path_denied', 'file_error']);
  expect((await call('fs.grep', { root, pattern: 'HUSH' })).matches).toEqual([]);
  expect(outside.tree()).toEqual({ a: 'HUSH' });
});

test("none of Git's own files is writable, however it is spelt or wherever it is kept", async () => {
  const { at, git } = project();
  git('worktree', 'add', '--quiet', 'side');
  git('init', '--quiet', '--separate-git-dir', at('store'), at('apart'));
  for (const name of [
    '.git/HEAD',
    '.GIT/hooks/x',
    '.git./x',
    '.g\u200cit/x',
    'GIT~1/x',
    'side/.git',
    'new/.git',
    'store/config',
  ]) {
    expect([name, await write(at(name))]).toEqual([name, 'git_path_denied']);
  }
  for (const name of ['.gitignore', '.github/ci.yml']) expect(await write(at(name))).toBe('allowed');
});

test('a secret is neither read, written, listed nor searched', async () => {
  const { root, at } = project({ '.env': 'KEY=1', '.env.example': 'KEY=', '.ssh/a': 'KEY', 'tokenizer.ts': 'KEY' });
  expect([await read(at('.env')), await write(at('.npmrc'))]).toEqual(['secret_path_denied', 'secret_path_denied']);
  const listed = await call('fs.list', { path: root, recursive: true });
  expect(listed).toMatchObject({ entries: [{ name: '.env.example' }, { name: 'tokenizer.ts' }], withheld: 2 });
  const found = await call('fs.grep', { root, pattern: 'KEY', max_matches: 2 });
  expect(found).toMatchObject({ matches: [{ file: '.env.example' }, { file: 'tokenizer.ts' }], truncated: false });
  const guess = (pattern) => call('fs.grep', { root, pattern, glob: '.env' });
  expect(await guess('KEY=1')).toEqual(await guess('KEY=2'));
});

test("Clankie's settings and state are out of reach inside a root, and task worktrees are not", async () => {
  const { places } = clankie;
  const holder = makeProject(join(managed, 'holder'), { open: 'workstation' });
  holder.git('rm', '--quiet', '--cached', 'state/settings.json');
  symlinkSync(places.settings, holder.at('link'));
  for (const path of [places.settings, places.log, join(places.bin, 'git'), holder.at('link')]) {
    expect([path, await read(path), await write(path)]).toEqual([path, 'secret_path_denied', 'secret_path_denied']);
  }
  const { root } = holder;
  const seen = await Promise.all([
    call('fs.list', { path: root, recursive: true }),
    call('fs.grep', { root, pattern: 'workstation' }),
    call('git', { root, action: 'status' }),
    call('git', { root, action: 'diff', staged: true }),
  ]);
  expect(JSON.stringify(seen)).not.toContain('state');
  expect([seen[1].matches.length, seen[3].counts.withheld]).toEqual([1, 1]);
  mkdirSync(places.worktrees, { recursive: true });
  expect(await write(join(places.worktrees, 't1/a'))).toBe('allowed');
});

test('an agent at work in a project stops writes and commands there, until that is confirmed', async () => {
  const [busy, quiet] = [project({ 'src/a': 'a' }), project()];
  await herdr.addFake({ name: 'worker', status: 'working', cwd: busy.at('src') });
  await expect.poll(async () => (await clankie.fleet()).counts.working).toBe(1);
  const changes = [
    ['fs.write', { path: busy.at('new'), content: '' }],
    ['fs.edit', { path: busy.at('src/a'), old_string: 'a', new_string: 'b' }],
    ['fs.patch', { root: busy.root, patch: envelope('*** Add File: added') }],
    ['exec', { workspace: 'worker', command: 'true' }],
  ];
  for (const [name, input] of changes) {
    expect(await refusal(name, input)).toMatchObject({
      code: 'agent_working',
      message: 'worker is working in that project.',
    });
    await call(name, { ...input, confirm_busy: true });
  }
  expect(await outcome('job.start', { root: busy.root, command: 'true' })).toBe('agent_working');
  expect(await write(quiet.at('a'))).toBe('allowed');
});

test("a command runs in its workspace's project, and never guesses which", async () => {
  const [one, other, third] = [project({ 'src/a': '' }, sandbox.root), project({}, sandbox.root), project()];
  const { workspace_id, pane_id } = await herdr.addShell({ cwd: one.at('src'), label: 'app' });
  const where = async (input) => (await call('exec', { command: 'pwd', ...input })).output;
  const refused = (input) => refusal('exec', { command: 'pwd', ...input });
  expect(await where({ workspace: 'app' })).toBe(`${one.root}\n`);
  const { pane } = await herdr.call('pane.split', { target_pane_id: pane_id, direction: 'right' });
  await herdr.run(pane.pane_id, `cd ${other.root}`);
  await expect.poll(() => outcome('fs.list', { path: other.root })).toBe('allowed');
  expect(await refused({ workspace: 'app' })).toMatchObject({
    code: 'ambiguous_target',
    candidates: [one.root, other.root],
  });
  expect(await where({ workspace: workspace_id, project_root: other.root })).toBe(`${other.root}\n`);
  expect(await refused({ workspace: 'app', project_root: third.root })).toMatchObject({ code: 'invalid_input' });
  expect(await refused({ workspace: 'none' })).toMatchObject({ code: 'not_found' });
  await herdr.addShell({ label: 'app' });
  expect(await refused({ workspace: 'app' })).toMatchObject({ code: 'ambiguous_target', hint: 'Use one of the ids.' });
});

test('the owner sets the roots as a list, and the captain cannot', async () => {
  const folder = join(managed, 'a b');
  mkdirSync(folder);
  await clankie.json(['config', 'set', 'workstation.roots', `${folder}, ~`]);
  expect(clankie.readSettings().workstation.roots).toEqual([folder, sandbox.home]);
  expect(await clankie.failure(['config', 'set', 'workstation.roots', '["/no/such"]'])).toMatchObject({
    code: 'directory_missing',
  });
  const asCaptain = { env: { CLANKIE_CAPTAIN_TURN: 't_1' } };
  expect(await clankie.failure(['config', 'set', 'workstation.roots', '/'], asCaptain)).toMatchObject({
    code: 'forbidden',
  });
  expect(await clankie.failure(['config', 'unset', 'workstation.readOnly'], asCaptain)).toMatchObject({
    code: 'forbidden',
  });
});

test('read-only mode refuses every write and command, and a herdr that is away is not taken for no panes', async () => {
  const { root, at } = project({ a: 'a' });
  await clankie.kill();
  clankie.writeSettings({ ...settings, 'workstation.readOnly': true });
  await clankie.start();
  await herdr.stop('SIGKILL');
  const patch = envelope('*** Delete File: a');
  const outcomes = await Promise.all([
    write(at('new')),
    outcome('fs.edit', { path: at('a'), old_string: 'a', new_string: '' }),
    outcome('fs.patch', { root, patch }),
    outcome('exec', { project_root: root, command: 'rm a' }),
    outcome('job.start', { root, command: 'rm a' }),
  ]);
  expect(new Set(outcomes)).toEqual(new Set(['readonly_mode']));
  expect([await outcome('fs.patch', { root, patch, dry_run: true }), existsSync(at('a'))]).toEqual(['allowed', true]);
  await expect.poll(() => call('roots')).toMatchObject({ read_only: true, roots: [{ root: managed }] });
  expect(await read(join(sandbox.root, 'p1/b'))).toBe('herdr_unreachable');
});
