import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rgPath } from '@vscode/ripgrep';
import type { Input, Output } from '../../src/client/types.ts';
import { makeProject, numbered } from '../../testkit/project.ts';
import { describeSpread, interleave, median, row, timeProgram } from '../measure.ts';
import type { Rig } from '../rig.ts';

const FILES = 20_000;
const CHANGED = 20;
const TARGET = { atMost: 1.3, ofBaseline: true };

type Comparison<Name extends 'fs.grep' | 'git'> = {
  what: string;
  operation: Name;
  input: Input<Name>;
  isRight(result: Output<Name>): boolean;
  bare: [label: string, program: string, ...args: string[]];
};

const nameOf = (index: number) => `pkg${index % 40}/part${index % 500}/file${index}.ts`;
const filesOf = (count: number, contentOf: (index: number) => string) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [nameOf(index), contentOf(index)]));

/** A call over the service's socket, against the same program run from a shell, on a large repository. */
export async function workstation(rig: Rig) {
  await rig.stopService();
  const { root, write, git } = makeProject(
    join(rig.sandbox.root, 'large'),
    filesOf(FILES, (index) => numbered(40, `export const value${index} = // line`)),
  );
  write(filesOf(CHANGED, () => 'the needle\n'));
  // Git reads again every file that is no older than its index.
  await sleep(1100);
  git('status');
  const service = await rig.serve({ settings: { 'workstation.roots': [root] } });
  await sleep(rig.replayMs);

  const compare = async <Name extends 'fs.grep' | 'git'>({
    what,
    operation,
    input,
    isRight,
    bare: [label, program, ...args],
  }: Comparison<Name>) => {
    const samples = await interleave(rig.scale(60), {
      async call() {
        const start = performance.now();
        const result = await service.client.call(operation, input);
        const elapsed = performance.now() - start;
        if (!isRight(result)) throw new Error(`${what} went wrong: ${JSON.stringify(result)}`);
        return elapsed;
      },
      bare: () => timeProgram(program, args, rig.sandbox.env, (output) => output !== ''),
    });
    return row({
      what: `${what}, ${FILES.toLocaleString('en')} files`,
      value: median(samples.call),
      unit: 'ms',
      baseline: [label, median(samples.bare)],
      target: TARGET,
      note: `median of ${describeSpread(samples.call)}; baseline ${describeSpread(samples.bare)}`,
    });
  };
  const compareGit = (action: 'status' | 'diff' | 'log', counted: string, expected: number) =>
    compare({
      what: `Git ${action}`,
      operation: 'git',
      input: { root, action },
      isRight: ({ counts }) => Reflect.get(counts, counted) === expected,
      bare: [`\`git ${action}\``, 'git', '-C', root, action],
    });

  const rows = [
    await compare({
      what: 'Search',
      operation: 'fs.grep',
      input: { root, pattern: 'needle' },
      isRight: ({ matches }) => matches.length === CHANGED,
      bare: ['`rg`', rgPath, '--line-number', '--fixed-strings', 'needle', root],
    }),
    await compareGit('status', 'unstaged', CHANGED),
    await compareGit('diff', 'files', CHANGED),
    // The log does not depend on the number of files. Node takes longer to start Git than Git takes to run.
    await compareGit('log', 'commits', 1),
  ];
  await service.stop();
  return rows;
}
