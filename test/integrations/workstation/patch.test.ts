import { chmodSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { createPatch } from 'diff';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyHunks } from '../../../src/integrations/workstation/patch/apply.ts';
import { parseEnvelope } from '../../../src/integrations/workstation/patch/envelope.ts';
import { parseUnified } from '../../../src/integrations/workstation/patch/unified.ts';
import { envelope, numbered, shareWorkstation } from './support.ts';

const { call, refusal, project } = await shareWorkstation();

const CLASSES = 'class A:\n  def run():\n    pass\nclass B:\n  def stop():\n    pass\n  def run():\n    pass\n';
const update = (text, lines) => applyHunks(text, parseEnvelope(envelope('*** Update File: f', ...lines))[0].hunks, 'f');

test.each([
  ['no @@ line', 'a\nb\n', [' a', '-b', '+c'], 'a\nc\n'],
  [
    'an anchor',
    CLASSES,
    ['@@ def stop():', '-    pass', '+    x'],
    CLASSES.replace('stop():\n    pass', 'stop():\n    x'),
  ],
  [
    'nested anchors',
    CLASSES,
    ['@@ class B:', '@@   def run():', '-    pass', '+    x'],
    CLASSES.replace(/pass\n$/, 'x\n'),
  ],
  [
    'part of a line as its anchor',
    CLASSES,
    ['@@ class B', '-  def run():', '+  def go():'],
    CLASSES.replace(/run(?!.*run)/s, 'go'),
  ],
  ['its anchor again as context', 'f\nx\ng\nx\n', ['@@ g', ' g', '-x', '+y'], 'f\nx\ng\ny\n'],
  ['one anchor for two hunks', 'f\na\nb\n', ['@@ f', '-a', '+1', '@@ f', '-b', '+2'], 'f\n1\n2\n'],
  ['line numbers', 'x\nx\nx\n', ['@@ -2,1 +2,1 @@', '-x', '+y'], 'x\ny\nx\n'],
  ['End of File', 'x\nx\n', ['@@', '-x', '+y', '*** End of File'], 'x\ny\n'],
  ['only additions', 'a\n', ['@@', '+b'], 'a\nb\n'],
  ['only additions under an anchor', 'a\nc\n', ['@@ a', '+b'], 'a\nb\nc\n'],
  ['an empty file', '', ['+a'], 'a\n'],
  ['no final newline in the file', 'a\nb', [' b', '+c'], 'a\nb\nc'],
  ['blank context without its space', 'a\n\nb\n', [' a', '', '-b', '+c', ''], 'a\n\nc\n'],
  ['a blank line between hunks', 'a\nb\n', ['@@', '-a', '+1', '', '@@', '-b', '+2'], '1\n2\n'],
  ['trailing spaces dropped', 'a  \nb\n', [' a', '-b', '+c'], 'a  \nc\n'],
  ['punctuation straightened', '“a” – b\nc\n', [' "a" - b', '-c', '+d'], '“a” – b\nd\n'],
  ['hunks out of order', 'a\nb\nc\n', ['@@', '-c', '+3', '@@', '-a', '+1'], '1\nb\n3\n'],
  ['shared context', 'a\nb\nc\n', ['@@', '-a', '+1', ' b', '@@', ' b', '-c', '+3'], '1\nb\n3\n'],
  ['a hunk of context alone', 'x\nm\nx\n', ['@@', ' m', '@@', '-x', '+y'], 'x\nm\ny\n'],
  ['one hunk for each twin', 'x\nm\nx\n', ['@@', '-x', '+1', '@@', '-x', '+2'], '1\nm\n2\n'],
  ['mixed line ends', 'a\r\nb\nc\r\n', [' a', ' b', '+n', ' c'], 'a\r\nb\nn\r\nc\r\n'],
  ['CRs of its own', 'a\nb\n', [' a\r', '-b\r', '+c\r'], 'a\nc\n'],
  [
    'headers as content',
    ' *** End Patch\n*** End Patch\n',
    [' *** End Patch', '+*** Add File: x'],
    ' *** End Patch\n*** End Patch\n*** Add File: x\n',
  ],
])('a Codex patch with %s applies', (_, before, lines, after) => {
  expect(update(before, lines)).toBe(after);
});

test.each([
  ['patch_context_ambiguous', 'x\nx\n', ['-x', '+y']],
  ['patch_context_not_found', '  x\n', ['-x', '+y']],
  ['patch_context_not_found', 'x\n', ['@@ nowhere', '-x', '+y']],
  ['patch_context_not_found', 'x\ng\n', ['@@ g', '-x', '+y']],
  ['patch_context_not_found', 'x\n', ['@@ -9,0 +9,1 @@', '+y']],
  ['patch_hunks_overlap', 'a\nb\nc\n', ['@@', '-a', '-b', '@@', '-b', '-c']],
  ['patch_failed', 'x\n', ['x', '+y']],
  ['patch_failed', 'x\n', []],
])('a hunk in doubt is refused with %s', (code, before, lines) => {
  expect(() => update(before, lines)).toThrow(expect.objectContaining({ code }));
});

test('the unified diff between any two texts turns one into the other', async () => {
  const text = fc.array(fc.constantFrom('a\n', 'b\n', '\n', ' \n', '-- \n', '+\n', '@@\n', 'a'), { maxLength: 25 });
  const check = (one, other, context, end) => {
    const [before, after] = [one, other].map((lines) => lines.join('').replaceAll('\n', end));
    if (before === after) return;
    const [{ hunks }] = parseUnified(createPatch('f', before, after, '', '', { context }));
    expect(applyHunks(before, hunks, 'f')).toBe(after);
  };
  await fc.assert(fc.property(text, text, fc.nat(3), fc.constantFrom('\n', '\r\n'), check), { seed: 6, numRuns: 2000 });
});

test('an envelope adds, updates, moves and deletes, and a dry run only says so', async () => {
  const { root, tree, write } = project({ keep: 'a\n', old: 'x\n', gone: '1\n2\n' });
  const patch = `\`\`\`\n${envelope(
    ...[
      '*** Add File: new/a b.txt',
      '+hi',
      '*** Update File: new/a b.txt',
      ' hi',
      '+there',
      '*** Update File: keep',
      '-a',
      '+b',
    ],
    ...['*** Update File: old', '*** Move to: new/moved', '@@', '-x', '+y', '*** Delete File: gone'],
  )}\`\`\`\n`;
  write({ keep: 'a\ntheirs\n' });
  const before = tree();
  const expected = { affected_files: ['new/a b.txt', 'keep', 'old', 'new/moved', 'gone'], additions: 4, removals: 4 };
  const warnings = [expect.stringContaining('confirm_dirty')];
  expect(await call('fs.patch', { root, patch, dry_run: true })).toMatchObject({ ...expected, warnings });
  expect(tree()).toEqual(before);
  expect(await call('fs.patch', { root, patch, confirm_dirty: true })).toMatchObject(expected);
  expect(tree()).toEqual({ keep: 'b\ntheirs\n', new: null, 'new/a b.txt': 'hi\nthere\n', 'new/moved': 'y\n' });
});

test("Git's own patch applies: renames, copies, modes, empty files, odd names and line ends", async () => {
  const files = {
    old: numbered(30),
    gone: 'x\n',
    run: 'x\n',
    'é "q".txt': 'a',
    crlf: 'a\r\nb\r\n',
    tolf: 'a\r\n',
    bom: '\ufeffa\n',
    src: numbered(30, 'row'),
  };
  const [theirs, ours] = [project(files), project(files)];
  renameSync(theirs.at('old'), theirs.at('new name'));
  rmSync(theirs.at('gone'));
  theirs.write({
    'new name': `${numbered(30)}more\n`,
    'é "q".txt': 'a\n',
    crlf: 'a\r\nc\r\n',
    tolf: 'a\n',
    bom: '\ufeffb\n',
  });
  theirs.write({ empty: '', 'bin/tool': 'no newline', src: numbered(29, 'row'), copy: numbered(31, 'row') });
  for (const name of ['run', 'bin/tool']) chmodSync(theirs.at(name), 0o755);
  theirs.commit('Change\n\n- all\n- sorts');
  await call('fs.patch', { root: ours.root, patch: theirs.git('format-patch', '-1', '-C', '--stdout') });
  expect(ours.tree()).toEqual(theirs.tree());
  expect(['run', 'bin/tool', 'empty'].map((name) => statSync(ours.at(name)).mode & 0o100)).toEqual([0o100, 0o100, 0]);
});

test('a plain diff applies where its lines have moved to', async () => {
  const { root, read } = project({ f: 'top\ntop\na\nb\n' });
  await call('fs.patch', {
    root,
    patch: '--- f.orig\t2020-01-01\r\n+++ f\t2020-01-01\r\n@@ -1,2 +1,2 @@\r\n a\r\n-b\r\n+c\r\n',
  });
  expect(read('f')).toBe('top\ntop\na\nc\n');
});

test('hunks with no line numbers are placed by their content, beside those that have them', async () => {
  const { root, tree } = project({ a: 'a\n', b: 'one:\nx\n\ntwo:\nx\n\nend\n' });
  const patch = [
    '--- a/b\n+++ b/b\n@@\n-one:\n+first:\n@@ two:\n-x\n+y\n\n end\n\n',
    '--- /dev/null\n+++ b/c\n@@ ... @@\n+c\n',
    '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+z\n',
  ].join('');
  await call('fs.patch', { root, patch });
  expect(tree()).toEqual({ a: 'z\n', b: 'first:\nx\n\ntwo:\ny\n\nend\n', c: 'c\n' });
});

test('a patch with any fault changes nothing', async () => {
  const { root, at, tree } = project({ a: 'a\n', b: 'b\nc\n' });
  symlinkSync('a', at('link'));
  const before = tree();
  const good = ['*** Update File: a', '-a', '+z', '*** Add File: deep/er/new', '+n'];
  const diff = '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+z\n';
  const faults = [
    ['patch_context_not_found', envelope(...good, '*** Update File: b', '-nope', '+z')],
    ['patch_failed', envelope(...good, '*** Add File: b', '+z')],
    ['patch_failed', envelope(...good, '*** Delete File: none')],
    ['patch_failed', envelope(...good, '*** Delete File: link')],
    ['patch_failed', envelope(...good, '*** Update File: b', '*** Move to: a')],
    ['patch_failed', envelope(...good, '*** Add File: ../beside', '+z')],
    ['patch_failed', envelope(...good).replace('*** End Patch', '')],
    ['secret_path_denied', envelope(...good, '*** Add File: .env', '+z')],
    ['git_path_denied', envelope(...good, '*** Update File: b', '*** Move to: .git/hooks/pre-commit')],
    // These two fail on the disk: one while folders are made, and one after the other files are in place.
    ['patch_commit_failed', envelope(...good, '*** Add File: b/under/file', '+z')],
    ['patch_commit_failed', envelope(...good, '*** Delete File: b', '*** Add File: deep', '+z')],
    ['patch_failed', 'Please change a to z.'],
    ['patch_failed', `${diff}\n+lost\n`],
    ['patch_failed', '--- a/b\n+++ b/b\n-b\n+z\n'],
    ['patch_failed', `${diff}--- a/b\n+++ b/b\n`],
    ['patch_failed', `${diff}diff --git a/b b/b\nindex 1234567..89abcde 100644\n`],
    ['patch_failed', `${diff}--- a/b\n+++ b/b\n@@\n-b\nc\n+z\n`],
    ['patch_context_not_found', `${diff}--- a/b\n+++ b/b\n@@\n-nope\n+z\n`],
    ['patch_failed', `${diff}--- a/b\n+++ b/b\n@@ -1,5 +1,5 @@\n-b\n`],
    ['patch_failed', `${diff}diff --git a/i b/i\nBinary files a/i and b/i differ\n`],
    ['patch_context_not_found', `${diff}--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n`],
  ];
  for (const [code, patch] of faults) {
    expect([patch, (await refusal('fs.patch', { root, patch })).code, tree()]).toEqual([patch, code, before]);
  }
});
