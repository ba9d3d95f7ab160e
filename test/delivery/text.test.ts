import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { prepareText } from '../../src/delivery/text.ts';

test.each([
  ['plain\r\ntext', 'plain\ntext', []],
  ['\n\t!ls', 'Message: \n\t!ls', ['prefix_added']],
  ['\u00a0!ls', 'Message: \u00a0!ls', ['prefix_added']],
  ['Exit ', 'Message: Exit ', ['prefix_added']],
  ['exit the loop early', 'exit the loop early', []],
  ['/new', 'Message: /new ', ['prefix_added', 'space_added']],
  ['see @"my file.md"', 'see @"my file.md" ', ['space_added']],
  ['write to me@example.com', 'write to me@example.com', []],
  ['return :ok', 'return :ok ', ['space_added']],
  ['$ print(1)', 'Message: $ print(1)', ['prefix_added']],
  ['$HOME is unset', '$HOME is unset', []],
  ['-> later', 'Message: -> later', ['prefix_added']],
  ['?btw why', 'Message: ?btw why', ['prefix_added']],
  ['c', 'Message: c', ['prefix_added']],
  ['read skill://pd', 'read skill://pd ', ['space_added']],
  ['read https://example.com', 'read https://example.com', []],
  ['shot.png', 'Message: shot.png', ['prefix_added']],
  ['look at shot.png', 'look at shot.png', []],
  ['a\u200bb', 'a\\u200bb', ['controls_escaped']],
  ['half \ud83d', 'half \ufffd', ['controls_escaped']],
])('%j is typed as %j', (original, text, notes) => {
  expect(prepareText(original, false)).toEqual({ text, notes });
});

test('whatever the text, what is typed holds no key and begins no command', async () => {
  const piece = fc.constantFrom(...'!/\\@ a\n\r\t\x1b\x03\x04\x7f\x9b\ufeff', '\x1b[201~');
  const property = fc.property(fc.array(piece), (pieces) => {
    const { text } = prepareText(`${pieces.join('')}x${pieces.toReversed().join('')}`, false);
    expect(text).not.toMatch(/(?![\n\t])\p{Cc}|^\s*[!/]|\\$|\s@\S*$/u);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('a command goes as it is, with a space only after an argument that would swallow the Enter', () => {
  const typed = ['/new', '/new ', '/add @file'].map((command) => prepareText(command, true).text);
  expect(typed).toEqual(['/new', '/new', '/add @file ']);
});
