import { createPatch } from 'diff';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatRef, parseRef, resolveTarget } from '../../src/census/refs.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { applyHunks } from '../../src/integrations/workstation/patch/apply.ts';
import { parseEnvelope } from '../../src/integrations/workstation/patch/envelope.ts';
import { parseUnified } from '../../src/integrations/workstation/patch/unified.ts';
import { envelope, numbered } from '../integrations/workstation/support.ts';

/** The result, or the code of a clear error. Any other throw fails the test. */
function attempt(work) {
  try {
    return { result: work() };
  } catch (error) {
    if (!(error instanceof ClankieError)) throw error;
    return { code: error.code };
  }
}

const soup = (...pieces) =>
  fc
    .array(
      fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: 'binary', maxLength: 3 })),
      {
        maxLength: 12,
      },
    )
    .map((parts) => parts.join(''));

test('a ref reads back as it was written, and text that parses is exactly that ref', async () => {
  const word = fc.string({ unit: 'binary', minLength: 1 }).filter((text) => !text.includes('/'));
  const readsBack = (machine, session, id) =>
    void expect(parseRef(formatRef({ machine, session }, id))).toEqual({ machine, session, id });
  await fc.assert(fc.property(fc.option(word, { nil: undefined }), word, word, readsBack), { seed: 11, numRuns: 500 });

  let parsed = 0;
  const isExact = (text) => {
    const ref = parseRef(text);
    if (ref) parsed++;
    if (ref) expect(formatRef(ref, ref.id)).toBe(text);
  };
  const text = fc.tuple(fc.constantFrom('', 'local/', 'ssh/'), soup('local', 'ssh', '/', '/', 'w1:p1', '\n', '..'));
  await fc.assert(
    fc.property(text, (parts) => isExact(parts.join(''))),
    { seed: 11, numRuns: 5000 },
  );
  expect(parsed).toBeGreaterThan(100);
});

test('a target reaches the one agent that it means, or nobody', async () => {
  const refs = ['local/s/w1:p1', 'ssh/a/s/w1:p1', 'ssh/b/s/w1:p2'];
  const target = fc.oneof(fc.constantFrom(...refs, 'w1:p1', 'w1:p2', 'reviewer'), soup('local/', 's/', 'w1:p1'));
  const check = (text, names) => {
    const agents = refs.map((ref, at) => ({ ref, name: names[at], pane_id: parseRef(ref).id }));
    const { result, code } = attempt(() => resolveTarget(text, agents, 3));
    if (refs.includes(text)) expect(result.ref).toBe(text);
    else if (result) expect(agents.filter(({ name }) => name === text)).toEqual([result]);
    else expect(code).toMatch(/^(target_not_found|ambiguous_target)$/);
  };
  await fc.assert(fc.property(target, fc.tuple(target, target, target), check), { seed: 11, numRuns: 2000 });
});

const BEFORE = numbered(12);
const AFTER = BEFORE.replace('line 2\n', 'two\n').replace('line 11\n', '');
const SOUND = [
  [parseUnified, createPatch('f', BEFORE, AFTER, '', '', { context: 2 })],
  [parseUnified, '--- a/f\n+++ b/f\n@@\n line 1\n-line 2\n+two\n@@\n line 10\n-line 11\n'],
  [parseEnvelope, envelope('*** Update File: f', '@@ line 1', '-line 2', '+two', '@@', ' line 10', '-line 11')],
];
const NOISE = ['\n', '\r\n', '@@', ' ', '+', '-', '--- ', '+++ ', '\\', '*** End of File', ',', '0', '9999999999', '"'];

test.each(SOUND)('a damaged patch is refused, or changes only lines that it names (%#)', async (parse, sound) => {
  const apply = (patch) => parse(patch).reduce((text, { hunks }) => applyHunks(text, hunks, 'f'), BEFORE);
  expect(apply(sound)).toBe(AFTER);
  const seen = new Set();
  const check = (cuts) => {
    const patch = cuts.reduce((text, [at, gone, put]) => text.slice(0, at) + put + text.slice(at + gone), sound);
    const { result, code = 'applied' } = attempt(() => apply(patch));
    seen.add(code);
    if (result === undefined) return;
    const [old, fresh] = [BEFORE, result].map((text) => text.split(/\r?\n/).filter(Boolean));
    for (const line of old.filter((line) => !fresh.includes(line))) expect(patch).toContain(`\n-${line}`);
    for (const line of fresh.filter((line) => !old.includes(line))) expect(patch).toContain(`\n+${line}`);
  };
  const cut = fc.tuple(fc.nat(sound.length), fc.nat(9), fc.oneof(fc.constantFrom('', ...NOISE), soup(...NOISE)));
  await fc.assert(fc.property(fc.array(cut, { minLength: 1, maxLength: 3 }), check), { seed: 11, numRuns: 3000 });
  expect([...seen]).toEqual(expect.arrayContaining(['applied', 'patch_failed', 'patch_context_not_found']));
});

// With a search that is quadratic, each of these takes minutes.
test('a patch of a megabyte that is one thing repeated is read or refused', () => {
  const leads = ['*** Update File:', '*** Update File: f\n*** Move to:', '*** Update File: f\n@@ x'];
  for (const piece of [' ', '\t', '\n', '.', '@']) {
    const flood = piece.repeat(1_000_000);
    for (const lead of leads)
      for (const end of ['', 'x'])
        expect(attempt(() => parseEnvelope(envelope(lead + flood + end))).code ?? 'patch_failed').toBe('patch_failed');
    for (const lead of ['--- ', '--- a/f\n+++ b/f\n@@', '--- a/f\n+++ b/f\n@@ x'])
      expect(attempt(() => parseUnified(`${lead}${flood}x\n+x`)).code ?? 'patch_failed').toBe('patch_failed');
  }
});

test('a patch whose place would take too long to find is refused', () => {
  const update = (text, body) =>
    attempt(() => applyHunks(text, parseEnvelope(envelope('*** Update File: f', body))[0].hunks, 'f'));
  const same = 'a\n'.repeat(500_000);
  expect(update(same, `${' a\n'.repeat(250_000)}-b`).code).toBe('limit_exceeded');
  expect(update(`${same}end\n`, '@@ end\n+b\n'.repeat(100_000)).code).toBe('limit_exceeded');
  expect(update('a\n'.repeat(50_000), '@@\n-a\n+b\n'.repeat(50_000)).code).toBe('limit_exceeded');
  expect(update('a\n'.repeat(1000), '@@\n-a\n+b\n'.repeat(1000)).result).toBe('b\n'.repeat(1000));
});
