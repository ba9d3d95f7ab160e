import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { SIZES } from '../../soak/plan.ts';

const soak = (...args) =>
  execa(process.execPath, ['--disable-warning=ExperimentalWarning', 'soak/main.ts', ...args], {
    cwd: join(import.meta.dirname, '../..'),
    reject: false,
  });

test('the short soak meets every fault, and the audit finds nothing', { timeout: 900_000 }, async ({ skip }) => {
  skip(process.platform !== 'linux', 'The soak reads /proc');
  const { stdout, stderr, exitCode } = await soak('--size', 'short', '--stand-in', '--json');
  expect(stdout, stderr).not.toBe('');
  const { clankie, bare, faults, skipped, receipts } = JSON.parse(stdout);
  const { tasks, prompts } = SIZES.short;
  expect(Object.entries(clankie.verdict).filter(([, cases]) => cases.length > 0)).toEqual([]);
  expect([exitCode, clankie.tasks, clankie.prompts, bare.prompts]).toEqual([0, tasks, prompts, prompts]);
  expect(clankie.verified_commits).toBeGreaterThanOrEqual(tasks);
  expect(receipts.total).toBeGreaterThanOrEqual(tasks + prompts);

  // These two need sshd and a mount namespace.
  expect(['ssh', 'disk']).toEqual(expect.arrayContaining(skipped));
  if (skipped.length > 0) console.warn(`This machine cannot bring about these faults: ${skipped.join(', ')}.`);
  const possible = Object.entries(SIZES.short.faults).filter(([fault]) => !skipped.includes(fault));
  expect(faults).toEqual(Object.fromEntries(possible));
});

test('a size that does not exist is refused', async () => {
  const { exitCode, stderr } = await soak('--size', 'toString');
  expect([exitCode, stderr.split('\n')[0]]).toEqual([2, 'There is no size "toString".']);
});
