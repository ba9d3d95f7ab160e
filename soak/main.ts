// `npm run soak`: work under faults, audited from outside. Exits 0 only if Clankie's column is clean and its memory flat.

import { cpSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { refuse } from '../testkit/refuse.ts';
import { chooseHerdr, inThrowawayHome } from '../testkit/throwaway.ts';
import { readOptions } from './options.ts';
import { makePlan, SIZES } from './plan.ts';
import { makeReport, showReport } from './report.ts';
import { type Findings, runSoak } from './run.ts';
import { enterMountNamespace } from './world/disk.ts';
import { buildWorld, type World } from './world/world.ts';

const PROGRESS_MS = 30_000;

const { size, seed, json, keep, standIn } = readOptions();
const backend = chooseHerdr();
if (process.platform !== 'linux') refuse('The soak reads /proc, so it needs Linux.');
if (backend.kind !== 'real' && !standIn) {
  refuse('The soak needs a real herdr: put it on PATH or set HERDR_BIN. --stand-in tries it without.');
}
enterMountNamespace();

await inThrowawayHome(backend, async (sandbox) => {
  const seconds = () => Math.round(process.uptime());
  const herdr = backend.kind === 'real' ? (await sandbox.runHerdr(['--version'])).stdout : 'the STAND-IN for herdr';
  console.error('Starting herdr, the agents, sshd, the Edge and the service.');
  const world = await buildWorld(sandbox, makePlan(seed, SIZES[size]));
  let describe = () => '';
  const ticking = setInterval(() => console.error(describe()), PROGRESS_MS);
  let findings: Findings | undefined;
  try {
    findings = await runSoak(world, (phase, pace) => {
      describe = () => `${phase}: ${Math.floor(100 * pace.progress)}% after ${seconds()} s.`;
    });
  } finally {
    clearInterval(ticking);
    if (keep) save(keep, world, findings);
  }
  const report = makeReport({ seed, size, herdr, seconds: seconds() }, findings);
  console.log(json ? JSON.stringify(report) : showReport(report));
  return report.passed ? 0 : 1;
});

function save(folder: string, { sandbox, remote }: World, findings: Findings | undefined): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'evidence.json'), JSON.stringify(findings ?? null));
  const filter = (path: string) => lstatSync(path).isFile() || lstatSync(path).isDirectory();
  for (const [name, home] of Object.entries({ here: sandbox.home, far: remote?.sandbox.home })) {
    if (home) cpSync(home, join(folder, name), { recursive: true, filter });
  }
}
