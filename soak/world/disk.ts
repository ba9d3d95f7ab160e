import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, cpSync, openSync, rmSync, statfsSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../src/core/errors.ts';
import type { Sandbox } from '../../testkit/sandbox.ts';

const INSIDE = 'CLANKIE_SOAK_HAS_MOUNTS';
const SIZE = '1g';

/** Starts this program again in a mount namespace of its own, where the system allows one. Otherwise it returns. */
export function enterMountNamespace(): void {
  const flags = process.getuid?.() === 0 ? ['--mount'] : ['--mount', '--map-current-user', '--keep-caps'];
  if (process.env[INSIDE] || spawnSync('unshare', [...flags, 'mount', '-t', 'tmpfs', 'none', '/tmp']).status !== 0)
    return;
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  process.execve?.('/usr/bin/env', ['env', 'unshare', ...flags, ...again], { ...process.env, [INSIDE]: '1' });
}

export type Disk = { fill(spareBytes: number): void; free(): void };

/** Moves the sandbox's whole home onto a disk that can be filled. There is none outside the namespace. */
export function mountDisk({ root, home, onDispose }: Sandbox): Disk | undefined {
  if (!process.env[INSIDE]) return undefined;
  const [copy, ballast] = [join(root, 'home-before'), join(home, 'ballast')];
  const mount = (...args: string[]) => execFileSync('mount', [...args, home]);
  cpSync(home, copy, { recursive: true });
  mount('-t', 'tmpfs', '-o', `size=${SIZE},mode=700`, 'none');
  onDispose(() => execFileSync('umount', ['--lazy', home]));
  cpSync(copy, home, { recursive: true });
  return {
    /** With something to spare, the disk runs out in the middle of somebody's write. */
    fill(spareBytes) {
      const { blocks, bfree, bsize } = statfsSync(home);
      mount('-o', `remount,size=${(blocks - bfree) * bsize + 8_000_000}`);
      const file = openSync(ballast, 'w');
      try {
        for (const block = Buffer.alloc(65_536); ; ) writeSync(file, block);
      } catch (error) {
        if (codeOf(error) !== 'ENOSPC') throw error;
      } finally {
        closeSync(file);
      }
      mount('-o', `remount,size=${statfsSync(home).blocks * bsize + spareBytes}`);
    },
    free() {
      rmSync(ballast);
      mount('-o', `remount,size=${SIZE}`);
    },
  };
}
