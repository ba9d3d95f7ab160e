import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chooseGeneration } from '../../bin/generations.cjs';
import { scratchFolder } from '../../testkit/scratch.ts';

test('a service that died on probation is rolled back before it has been collected', async ({
  skip,
  onTestFinished,
}) => {
  skip(process.platform !== 'linux', 'needs /proc');
  // The shell becomes a `sleep`, which never collects the shell's child.
  const parent = spawn('sh', ['-c', 'sleep 600 & echo $!; exec sleep 600']);
  onTestFinished(() => void parent.kill());
  const pid = Number(String((await once(parent.stdout, 'data'))[0]));
  await expect.poll(() => readFileSync(`/proc/${parent.pid}/comm`, 'utf8')).toBe('sleep\n');
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/^State:\s+Z/m);

  const folder = scratchFolder();
  const [active, previous] = [
    { id: 'g1', root: null },
    { id: 'installed', root: null },
  ];
  const pointer = { active, previous, canGoBack: true, probationUntil: Date.now() + 3_600_000 };
  writeFileSync(join(folder, 'active.json'), JSON.stringify(pointer));
  writeFileSync(join(folder, 'started.pid'), String(pid));
  chooseGeneration(folder, ['serve']);
  const after = JSON.parse(readFileSync(join(folder, 'active.json'), 'utf8'));
  expect(after).toMatchObject({ active: previous, failed: { id: 'g1' } });
});
