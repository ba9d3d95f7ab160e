import { existsSync, mkdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { numbered, shareWorkstation } from './support.ts';

const { call, refusal, project, managed, sandbox } = await shareWorkstation();

test('status lists and counts the changes, and neither it nor a diff writes the index', async () => {
  const { root, at, write, git } = project({ a: '1', b: numbered(9), c: '' });
  git('mv', 'b', 'b 2');
  write({ a: '2', 'new\nline': '' });
  utimesSync(at('c'), 1, 1);
  const index = statSync(at('.git/index')).mtimeMs;
  expect(await call('git', { root, action: 'status' })).toMatchObject({
    output: '## main\n M a\nR  b -> b 2\n?? "new\\nline"\n',
    exit_code: 0,
    counts: { staged: 1, unstaged: 1, untracked: 1, conflicted: 0 },
    untracked: ['new\nline'],
  });
  expect((await call('git', { root, action: 'diff' })).counts.files).toBe(1);
  expect(statSync(at('.git/index')).mtimeMs).toBe(index);
});

test("a big diff comes in pages that add up to Git's own", async () => {
  const { root, write, git } = project({ a: numbered(6000), b: '', c: 'x\n' });
  write({ a: numbered(6000, '++ é'), b: `${'😀'.repeat(50_000)}\n`, c: 'diff --git a/.env b/.env\n' });
  const pages = [];
  for (let offset = 0; offset !== null; offset = pages.at(-1).next_offset) {
    pages.push(await call('git', { root, action: 'diff', offset }));
  }
  expect(pages.length).toBeGreaterThan(4);
  expect(pages.map(({ output }) => output).join('')).toBe(git('diff'));
  const counts = { files: 3, additions: 6002, removals: 6001, withheld: 0 };
  expect(pages[0]).toMatchObject({ counts, compacted: false, truncated: true, output: expect.stringMatching(/\n$/) });
});

test('a diff and a log can be narrowed, and a path is never an option or a pattern', async () => {
  const { root, at, write, git, commit } = project({ 'src/a': '1\n', b: '1\n' });
  write({ b: '2\n' });
  commit('Second');
  write({ 'src/a': '3\n', b: '3\n' });
  git('add', 'b');
  const output = async (more) => (await call('git', { root, action: 'diff', ...more })).output;
  expect(await output({ staged: true })).toBe(git('diff', '--cached'));
  expect(await output({ root: at('src') })).toBe(git('diff', 'src'));
  for (const path of ['b', `--output=${at('made')}`, ':(top)src', '*']) expect(await output({ path })).toBe('');
  expect(existsSync(at('made'))).toBe(false);
  expect(await output({ action: 'log', max_count: 1 })).toMatch(/^\w+ [\d-]+ Ada: Second\n$/);
  expect(await output({ action: 'log', path: 'src/a' })).toMatch(/^\w+ [\d-]+ Ada: First\n$/);
});

test('a project with no commit, a worktree, a broken project and a plain folder each get their answer', async () => {
  const { root, git } = project({ a: '1' });
  const [fresh, worktree, broken] = ['fresh', 'worktree', 'broken'].map((name) => join(managed, name));
  git('init', '--quiet', fresh);
  git('worktree', 'add', '--quiet', '-b', 'side', worktree);
  mkdirSync(broken);
  writeFileSync(join(broken, '.git'), 'gitdir: nowhere');
  expect(await call('git', { root: fresh, action: 'log' })).toMatchObject({ output: '', counts: { commits: 0 } });
  expect(await call('git', { root: worktree, action: 'status' })).toMatchObject({ output: '## side\n' });
  expect(await refusal('git', { root: broken, action: 'status' })).toMatchObject({ code: 'program_failed' });
  expect(await refusal('git', { root: managed, action: 'status' })).toMatchObject({ code: 'not_a_repository' });
  expect(await refusal('git', { root, action: 'diff', path: '..' })).toMatchObject({ code: 'invalid_input' });
});

test('secrets stay out of a diff: changed, staged, renamed, oddly named or in conflict', async () => {
  const secret = (word) => `${numbered(9, 'HUSH')}HUSH=${word}\n`;
  const files = (word) => ({
    '.env': secret(word),
    'a b/é\t/x.pem': secret(word),
    'z b/.npmrc': secret(word),
    open: `${word}\n`,
  });
  const { root, write, git, commit } = project(files('one'));
  const expectHidden = async (more, withheld) => {
    const { output, counts } = await call('git', { root, action: 'diff', ...more });
    expect([output.includes('HUSH'), output.includes('open'), counts.withheld]).toEqual([false, true, withheld]);
  };
  git('config', 'diff.noprefix', 'true');
  git('config', 'color.ui', 'always');
  write(files('two'));
  await expectHidden({}, 3);
  git('mv', '.env', 'plain');
  git('add', '--all');
  await expectHidden({ staged: true }, 3);
  git('mv', 'plain', '.env');
  commit();
  git('checkout', '--quiet', '-b', 'side', 'HEAD~');
  write(files('three'));
  commit();
  expect(() => git('merge', 'main')).toThrow();
  await expectHidden({}, 3);
  expect((await call('git', { root, action: 'status' })).counts.conflicted).toBe(4);
});

test("no program that the repository's settings name is run", async () => {
  const { root, at, write, git } = project({
    a: '1\n',
    b: '1\n',
    '.gitattributes': 'a diff=t filter=x.y\nb filter=p\n',
  });
  const ran = join(sandbox.root, 'ran');
  const program = join(sandbox.root, 'program');
  writeFileSync(program, `#!/bin/sh\ntouch ${ran}\nexit 1\n`, { mode: 0o755 });
  const names = ['core.fsmonitor', 'core.pager', 'diff.external', 'diff.t.textconv', 'diff.t.command', 'gpg.program'];
  for (const name of [...names, 'filter.x.y.clean', 'filter.p.process']) git('config', name, program);
  git('config', 'filter.p.required', 'true');
  mkdirSync(at('.git/hooks'));
  writeFileSync(at('.git/hooks/post-index-change'), `#!/bin/sh\ntouch ${ran}\n`, { mode: 0o755 });
  write({ a: '2\n', b: '1\n' });
  expect(() => git('diff')).toThrow();
  rmSync(ran);

  for (const action of ['status', 'log']) await call('git', { root, action });
  expect((await call('git', { root, action: 'diff' })).output).toContain('-1\n+2\n');
  await call('fs.list', { path: root, recursive: true });
  await call('fs.edit', { path: at('b'), old_string: '1', new_string: '2' });
  const quietly = ['-c', 'core.fsmonitor=', '-c', 'core.hooksPath=/dev/null'];
  const worktree = `${root}-worktree`;
  git(...quietly, 'worktree', 'add', '--quiet', '--no-checkout', worktree);
  git('-C', worktree, ...quietly, 'read-tree', 'HEAD');
  writeFileSync(join(worktree, 'a'), '3\n');
  expect((await call('git', { root: worktree, action: 'diff' })).output).toContain('-1\n+3\n');
  git('config', 'filter.x=y.clean', program);
  expect(await refusal('git', { root, action: 'diff' })).toMatchObject({ code: 'program_failed' });
  expect(existsSync(ran)).toBe(false);
});
