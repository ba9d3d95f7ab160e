import { execFileSync } from 'node:child_process';
import { findProgram, isExecutable } from '../../src/hosts/programs.ts';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { describeSpread, interleave, median, row, timeProgram } from '../measure.ts';
import type { Rig } from '../rig.ts';

/** `clankie fleet --json` from launch to exit, on this Node and on the system's. */
export async function cli(rig: Rig) {
  const { env } = await rig.settledService();
  const isWhole = (output: string) => JSON.parse(output).agents.length === rig.agents.length;
  const rows = [];
  for (const [version, node] of listNodes()) {
    const samples = await interleave(rig.scale(30), {
      fleet: () => timeProgram(node, [LAUNCHER, 'fleet', '--json'], env, isWhole),
      empty: () => timeProgram(node, ['-e', '0'], env),
    });
    rows.push(
      row({
        what: `\`fleet --json\` on Node ${version}`,
        value: median(samples.fleet),
        unit: 'ms',
        baseline: ['`node -e 0`', median(samples.empty)],
        target: { atMost: 2, ofBaseline: true },
        note: `median of ${describeSpread(samples.fleet)}`,
      }),
    );
  }
  return rows;
}

function listNodes() {
  const nodes = [process.execPath, findProgram('node', process.env), '/usr/bin/node']
    .filter((node) => node !== undefined)
    .filter(isExecutable);
  // A version manager's shim would be timed too, so each is asked for the program behind it.
  const ask = (node: string) =>
    execFileSync(node, ['-p', 'JSON.stringify([process.versions.node, process.execPath])'], { encoding: 'utf8' });
  return new Map<string, string>(nodes.map((node) => JSON.parse(ask(node))));
}
