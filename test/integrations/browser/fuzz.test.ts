import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeFrame, readFrames } from '../../../src/cli/extension/frames.ts';
import { ClankieError } from '../../../src/core/errors.ts';
import { limits } from '../../../src/core/limits.ts';
import { toPromptJson } from '../../../src/core/text.ts';
import { parseCalls } from '../../../src/integrations/browser/bridge/parse.ts';
import { headOf } from './chat-tester.ts';

const RUNS = { seed: 10, numRuns: 200 };
const text = fc.string({ unit: 'binary' });
const value = fc.jsonValue({ maxDepth: 4, stringUnit: 'binary' });
const plain = (given) => JSON.parse(JSON.stringify(given));

describe("the bridge's JSON", () => {
  const call = fc.record({ tool: text, args: fc.dictionary(text, value) }, { noNullPrototype: true });
  const spelt = fc.tuple(call, fc.constantFrom('', ' ', '\t')).map(([each, gap]) => JSON.stringify(each, null, gap));
  const nested = (depth) => `{"tool":"t","args":${'{"a":'.repeat(depth)}0${'}'.repeat(depth)}}`;

  test('a call comes out as it was written', async () => {
    const property = fc.property(fc.array(spelt, { maxLength: limits.bridgeCalls }), (blocks) => {
      expect(parseCalls(blocks)).toEqual(blocks.map((block) => JSON.parse(block)));
    });
    await fc.assert(property, RUNS);
  });

  test('a damaged call is no call, a clear problem, or just what its text says', async () => {
    const outcomes = new Set();
    const patch = fc.oneof(text, fc.constantFrom('', '"', '}', ',', '\\', '\ud800', ',"x":1', 'null'));
    const property = fc.property(spelt, fc.nat(), fc.nat(6), patch, (whole, place, cut, added) => {
      const at = place % (whole.length + 1);
      const block = whole.slice(0, at) + added + whole.slice(at + cut);
      const [request, ...rest] = parseCalls([block]);
      expect(rest).toEqual([]);
      outcomes.add(Object.keys(request ?? {})[0]);
      if (request?.problem) expect(request.problem).toMatch(/^(This is not one JSON object|A call has).{10,250}$/su);
      else if (request) expect(request).toEqual({ args: {}, ...JSON.parse(block.trim()) });
    });
    await fc.assert(property, { ...RUNS, numRuns: 600 });
    expect(outcomes).toEqual(new Set([undefined, 'problem', 'tool']));
  });

  test('a call inside other JSON, or copied from a result, is not run', async () => {
    const property = fc.property(spelt, text, (block, around) => {
      expect(parseCalls([`[${block}]`, `{"example":${block}}`, `run(${block})`])).toEqual([]);
      for (const content of [around + block + around, JSON.stringify(block)])
        expect(parseCalls([block], [toPromptJson({ content })])).toEqual([
          { problem: expect.stringContaining('repeats') },
        ]);
    });
    await fc.assert(property, RUNS);
  });

  test('deep arguments are refused, and no filler stalls it', () => {
    const { bridgeReplyCharacters: characters } = limits;
    const refusal = (words) => [{ problem: expect.stringContaining(words) }];
    expect(parseCalls([nested(32)])).toMatchObject([{ tool: 't' }]);
    for (const depth of [33, 30_000]) expect(parseCalls([nested(depth)])).toEqual(refusal('too deeply'));
    // These would stall a pattern that backtracks.
    for (const filler of [' ', '\\'])
      expect(parseCalls([`{"tool":${filler.repeat(characters - 8)}`], [filler.repeat(24_000)])).toHaveLength(1);
  });
});

describe('Native Messaging frames', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  async function read(bytes, steps = [65_536]) {
    async function* chunks() {
      for (let [at, turn] = [0, 0]; at < bytes.length; turn++) {
        yield bytes.subarray(at, at + steps[turn % steps.length]);
        at += steps[turn % steps.length];
      }
    }
    const frames = [];
    try {
      for await (const frame of readFrames(chunks())) frames.push(frame);
      return { frames };
    } catch (error) {
      if (!(error instanceof ClankieError)) throw error;
      return { frames, code: error.code };
    }
  }

  test('messages come out whole, however the bytes are divided', async () => {
    const property = fc.property(fc.array(value), sizes, async (messages, steps) => {
      expect(await read(Buffer.concat(messages.map(encodeFrame)), steps)).toEqual({ frames: plain(messages) });
    });
    await fc.assert(property, RUNS);
  });

  test('a cut or spoilt frame is a clear error, and loses none before it', async () => {
    const cut = fc
      .tuple(value.map(encodeFrame), fc.nat())
      .map(([all, at]) => all.subarray(0, 1 + (at % (all.length - 1))));
    const spoilt = fc.uint8Array().map((noise) => Buffer.concat([headOf(noise.length + 1), Buffer.of(0), noise]));
    const noise = fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes));
    const property = fc.property(value, fc.oneof(cut, spoilt, noise), sizes, async (first, bad, steps) => {
      const isTooLong = bad.length >= 4 && bad.readUInt32LE() > limits.requestBytes;
      expect(await read(Buffer.concat([encodeFrame(first), bad]), steps)).toEqual({
        frames: [plain(first)],
        code: isTooLong ? 'limit_exceeded' : 'invalid_input',
      });
    });
    await fc.assert(property, RUNS);
  });

  test('their limits hold at the edge and far past it', async () => {
    const { requestBytes: inward, nativeAnswerBytes: outward } = limits;
    const { frames } = await read(Buffer.concat([headOf(inward), Buffer.from(`"${'x'.repeat(inward - 2)}"`)]), [500]);
    expect(frames.map(({ length }) => length)).toEqual([inward - 2]);
    // The length alone is refused, with none of the body waited for.
    for (const length of [inward + 1, 2 ** 32 - 1])
      expect(await read(headOf(length))).toEqual({ frames: [], code: 'limit_exceeded' });
    expect(encodeFrame('x'.repeat(outward - 2)).readUInt32LE()).toBe(outward);
    for (const long of ['x'.repeat(outward - 1), 'é'.repeat(outward * 5)])
      expect(() => encodeFrame(long)).toThrow(`A browser takes ${outward} bytes at a time.`);
  });
});
