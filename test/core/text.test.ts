import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter, readLines } from '../../src/core/lines.ts';
import { clip, clipStart, escapeControls, oneLine, toPromptJson } from '../../src/core/text.ts';
import { startActiveTimeout } from '../../src/core/waiting.ts';

const anyText = fc.string({ unit: fc.constantFrom(...'a <\n\r\t\x1b\x07\x7f\x9b\u202e\u2028😀', '\ud83d', '\ude00') });
const check = (...rest) => fc.assert(fc.property(...rest), { seed: 1, numRuns: 500 });

test('escape codes become visible, and ordinary text is left alone', () => {
  expect(escapeControls('\x1b]0;x\x07 a\rb\r\n\tπ😀\u202e')).toBe('\\x1b]0;x\\x07 a\\x0db\n\tπ😀\\u202e');
  expect(oneLine(' a\n\tb ')).toBe('a b');
});

test('cut text is short enough and holds no half character', async () => {
  await check(anyText, fc.integer({ min: 1, max: 12 }), (text, most) =>
    [clip, clipStart]
      .map((cut) => cut(escapeControls(text), most))
      .every((cut) => cut.length <= most && cut.isWellFormed()),
  );
});

test('quoted text holds no tag or control character, and means the same', async () => {
  await check(anyText, (text) => !/[<\p{Cc}]/u.test(toPromptJson(text)) && JSON.parse(toPromptJson(text)) === text);
});

test('lines are whole wherever the chunks are cut, and an endless one is refused', async () => {
  async function* chunks(...parts) {
    yield* parts;
  }
  const bytes = Buffer.from('π😀\n\nb\ntorn');
  for (let at = 0; at < bytes.length; at++) {
    const lines = readLines(chunks(bytes.subarray(0, at), bytes.subarray(at)), 99);
    expect(await Array.fromAsync(lines)).toEqual(['π😀', '', 'b']);
  }
  await expect(Array.fromAsync(readLines(chunks(Buffer.alloc(100, 'x')), 99))).rejects.toThrow('longer than 99 bytes');
});

test("a stall of this process does not use up another's time to answer", async () => {
  const order = [];
  const expired = new Promise((resolve) => startActiveTimeout(500, () => resolve(order.push('expired'))));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
  setTimeout(() => order.push('answer'));
  await expired;
  expect(order).toEqual(['answer', 'expired']);
});

test("a program's lines come out whole wherever its pieces break, and the last needs no newline", () => {
  const text = 'Listening on x\n\nan error\ncut off';
  for (let at = 0; at <= text.length; at++) {
    const log = new LineSplitter();
    const lines = [...log.take(text.slice(0, at)), ...log.take(text.slice(at)), log.rest];
    expect(lines).toEqual(['Listening on x', '', 'an error', 'cut off']);
  }
});
