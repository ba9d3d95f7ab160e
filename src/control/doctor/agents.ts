import type { Places } from '../../core/places.ts';
import { type DoctorCheck, ok, warn } from './finding.ts';
import { askVersion, findInstalled } from './programs.ts';

/** For each kind of agent that Clankie reads, the releases that it was run against, as MAJOR.MINOR. */
export const TESTED_VERSIONS: Record<string, string[]> = {
  pi: ['1.10'],
  claude: ['2.1'],
  codex: ['0.177'],
  opencode: ['1.19', '2.2'],
  gemini: ['0.72'],
  qwen: ['0.24'],
  omp: ['18.2'],
};

/** A check for each kind of agent that is installed. They run together, since some take seconds to give a version. */
export async function checkAgents(places: Places): Promise<DoctorCheck[]> {
  const kinds = Object.keys(TESTED_VERSIONS);
  const checks = Object.entries(TESTED_VERSIONS).flatMap(([kind, known]) => {
    const path = findInstalled(kind, places);
    return path ? checkAgent(kind, path, known) : [];
  });
  if (checks.length > 0) return Promise.all(checks);
  const fix = 'Install one, or put it on PATH, to run tasks.';
  return [{ name: 'agent', ...warn(`None of ${kinds.join(', ')} was found.`, fix) }];
}

async function checkAgent(kind: string, path: string, known: string[]) {
  const { version, problem } = await askVersion(path);
  const tested = known.some((release) => version?.startsWith(`${release}.`));
  const facts = { name: 'agent', kind, version, tested };
  if (!version)
    return { ...facts, ...warn(`${kind} at ${path} gives no version: ${problem}`, `Run \`${kind} --version\`.`) };
  if (tested) return { ...facts, ...ok(`${kind} ${version} at ${path}, a tested version.`) };
  const message = `${kind} ${version} at ${path} is not a tested version. Clankie was tested with ${known.join(' and ')}.`;
  const fix = 'It may well work. Run `clankie doctor --agents` to see whether Clankie can read it.';
  return { ...facts, ...warn(message, fix) };
}
