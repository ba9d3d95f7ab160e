import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { present } from '../present.ts';
import type { Sandbox } from '../sandbox.ts';
import { whyUnavailable } from './setup.ts';

// Both versions call their program `opencode`, so one folder cannot hold the two.
const PROGRAM = process.env.CLANKIE_TEST_OPENCODE2 && resolve(process.env.CLANKIE_TEST_OPENCODE2);

export const whyNoOpenCode2 = PROGRAM
  ? whyUnavailable('opencode')
  : "set CLANKIE_TEST_OPENCODE2 to OpenCode 2's program";

/** Makes version 2 the sandbox's `opencode` from now on, as an upgrade does. `settings` are those of its terminal interface. */
export function useOpenCode2(sandbox: Sandbox, settings = {}) {
  const link = join(sandbox.bin, 'opencode');
  rmSync(link, { force: true });
  symlinkSync(present(PROGRAM, 'OpenCode 2'), link);
  const folder = join(sandbox.home, '.config', 'opencode');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'cli.json'), JSON.stringify({ highlights: false, ...settings }));
  // Its background service outlives every pane.
  sandbox.onDispose(() => execa(link, ['service', 'stop'], { env: sandbox.env, extendEnv: false, stdin: 'ignore' }));
}
