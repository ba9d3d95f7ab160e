import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { limits } from '../src/core/limits.ts';
import { isHerdrSystemWide } from '../testkit/herdr/system-wide.ts';
import { hasSsh } from '../testkit/sshd.ts';
import { tmuxMissing } from '../testkit/tmux.ts';
import { CHROMIUM } from './integrations/browser/support.ts';

/** The conditions on which a suite that holds trials may be skipped, as they are written. None holds in CI. */
const SKIPS = { '!hasSsh': !hasSsh, '!CHROMIUM': !CHROMIUM, tmuxMissing, isHerdrSystemWide };

const TRIAL = /(?<=\btry(?:Limit|Size|Count)\(\s*')\w+/g;
const SUITE_SKIP = /\bdescribe\.(?:skip|runIf|todo)\w*\((?<condition>[^()]*)/g;

/** A trial cannot skip itself, so it runs unless its file skips a suite or asks for the opt-in tests. */
function listTrialsThatRun(source) {
  const conditions = [...source.matchAll(SUITE_SKIP)].map(({ groups }) => groups.condition);
  const mayBeSkipped = /\bisHeavy\b/.test(source) || conditions.some((condition) => !(condition in SKIPS));
  return mayBeSkipped ? [] : (source.match(TRIAL) ?? []);
}

test('every limit has a trial that runs', ({ skip }) => {
  const holding = Object.keys(SKIPS).filter((condition) => SKIPS[condition]);
  skip(holding.length > 0, `Some trials are skipped on this computer: ${holding.join(', ')}`);
  const files = globSync(join(import.meta.dirname, '*/**/*.test.ts'));
  const tried = files.flatMap((file) => listTrialsThatRun(readFileSync(file, 'utf8')));
  expect(new Set(tried)).toEqual(new Set(Object.keys(limits)));
});

test.for([
  "describe.skip('suite', () => TRIAL)",
  "describe.skipIf(isSlow)('suite', () => TRIAL)",
  "describe.runIf(process.env.MORE)('suite', () => TRIAL)",
  'if (isHeavy) TRIAL',
])('a trial in `%s` does not count', (source) => {
  const trial = "tryLimit('clients', 'title', run)";
  expect([trial, source.replace('TRIAL', trial)].map(listTrialsThatRun)).toEqual([['clients'], []]);
});
