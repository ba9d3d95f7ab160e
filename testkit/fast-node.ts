// Most of the suite's CPU goes into starting Node processes. This makes those starts cheaper, in tests only:
// the benchmark, the soak and the demo run Clankie as its users do.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SNAPSHOT = process.env.CLANKIE_TEST_SNAPSHOT;
const KEEP_V8_FLAGS = join(import.meta.dirname, 'keep-v8-flags.cjs');

/**
 * Saves a Node whose own modules are already compiled. conda-forge's Node, which Clankie fetches, otherwise compiles
 * them at each start, and takes twice as long.
 */
export function buildSnapshot(path: string): void {
  writeFileSync(`${path}.cjs`, '');
  execFileSync(process.execPath, [`--snapshot-blob=${path}`, '--build-snapshot', `${path}.cjs`]);
}

/** Flags that `NODE_OPTIONS` hands down to the processes that Clankie starts. */
export const INHERITED_FLAGS = SNAPSHOT
  ? [`--snapshot-blob=${JSON.stringify(SNAPSHOT)}`, `--require=${JSON.stringify(KEEP_V8_FLAGS)}`]
  : [];

/** Flags for a command line. A heap that begins large is not collected again and again while a program loads. */
export const NODE_FLAGS = SNAPSHOT ? [`--snapshot-blob=${SNAPSHOT}`, '--min-semi-space-size=16'] : [];
