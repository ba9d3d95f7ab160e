import { spawnSync } from 'node:child_process';
import { present } from '../testkit/present.ts';
import type { Env } from '../testkit/sandbox.ts';
import type { Rig } from './rig.ts';

/** In the row's unit, or with `ofBaseline` a multiple of the baseline. */
type Target = ({ under: number } | { atMost: number }) & { ofBaseline?: boolean };
export type Baseline = [what: string, value: number];
/** A row with no target is there to be read beside another. */
type Measured = { what: string; value: number; unit: string; baseline: Baseline; target?: Target; note?: string };
export type Row = ReturnType<typeof row>;

/** One line of the report. */
export function row({ what, value, unit, baseline: [baselineWhat, baselineValue], target, note }: Measured) {
  const bound = target ? resolveTarget(target, baselineValue) : null;
  return {
    what,
    value,
    unit,
    baseline: { what: baselineWhat, value: baselineValue },
    target: bound,
    met: bound && (value < bound.limit || (bound.relation === '<=' && value === bound.limit)),
    note: note ?? null,
  };
}

function resolveTarget(target: Target, baseline: number) {
  const [relation, bound] = 'under' in target ? ['<', target.under] : ['<=', target.atMost];
  return {
    relation,
    limit: target.ofBaseline ? bound * baseline : bound,
    of_baseline: target.ofBaseline ? bound : null,
  };
}

/** The value at this place in ascending order. A negative rank counts from the largest. */
export const ranked = (values: number[], rank: number) =>
  present(values.toSorted((one, other) => one - other).at(rank), 'sample');

export const median = (values: number[]) =>
  (ranked(values, (values.length - 1) >> 1) + ranked(values, values.length >> 1)) / 2;

export const worst = (values: number[]) => Math.max(...values);

/** The milliseconds that `work` takes. */
export async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

export const format = (value: number) =>
  String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export const describeSpread = (values: number[]) =>
  `${values.length} samples, from ${format(Math.min(...values))} to ${format(Math.max(...values))}`;

/** Takes a sample from each probe in every round. The order rotates, so that drift and warm caches favour none. */
export async function interleave<Name extends string, Sample>(
  rounds: number,
  probes: Record<Name, () => Sample | Promise<Sample>>,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(probes) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round < rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) samples[name].push(await probes[name]());
  }
  return samples;
}

// Forking this large process would add the same few milliseconds to a figure and its baseline, and flatter the ratio.
const STOPWATCH = 'start=$EPOCHREALTIME; "$@" || exit; echo $start $EPOCHREALTIME >&3';

/** Milliseconds from a program's launch by a shell to its exit. `check` is given its output afterwards. */
export function timeProgram(program: string, args: string[], env: Env, check = (_output: string) => true) {
  const { status, stdout, stderr, output } = spawnSync('bash', ['-c', STOPWATCH, 'bash', program, ...args], {
    env,
    encoding: 'utf8',
    timeout: 60_000,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  if (status !== 0 || !check(stdout)) throw new Error(`${program} ${args.join(' ')} went wrong: ${stdout}${stderr}`);
  return readStopwatch(present(output[3], 'output of the stopwatch'));
}

/** The milliseconds between two of bash's `$EPOCHREALTIME`. */
export function readStopwatch(line: string): number {
  const [start, end] = line.split(' ').map(Number);
  if (!start || !end) throw new Error('The benchmark needs bash 5.');
  return (end - start) * 1000;
}

export const timeAgentList = ({ sandbox, herdr, agents }: Rig) =>
  timeProgram(sandbox.herdr.path, [`--session=${herdr.name}`, 'agent', 'list'], sandbox.env, (output) =>
    output.includes(`agent-${agents.length}`),
  );
