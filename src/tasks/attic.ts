import { readdirSync, rmSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ClankieError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import type { Site } from './sites/site.ts';
import type { Task } from './task.ts';

/** Puts files of a worktree in an archive. Whatever Clankie removes or puts back goes here first, in case it was work. */
export async function archive(site: Site, { id, worktree }: Task, paths: string[]): Promise<string | undefined> {
  if (paths.length === 0) return undefined;
  await must(site, worktree, ['mkdir', '-p', site.attic]);
  const file = posix.join(site.attic, `${id}-${Date.now()}.tar`);
  await must(site, worktree, ['tar', '-cf', file, '--null', '-T', '-'], paths).catch(async (error) => {
    // On a full disk, each try would keep the room that had been freed for it.
    await site.runner.run(worktree, ['rm', '-f', file]);
    throw error;
  });
  return file;
}

/** Archives and removes them. Gives the archive, if there were any. */
export async function setAside(site: Site, task: Task, paths: string[]): Promise<string | undefined> {
  const file = await archive(site, task, paths);
  if (file) await must(site, task.worktree, ['xargs', '-0', 'rm', '-rf'], paths);
  return file;
}

/** The kilobytes of each path that is still there. */
export async function measure({ runner, host }: Site, { worktree }: Task, paths: string[]) {
  if (paths.length === 0) return [];
  // Without -l, du passes over a second link to a file.
  const { output, problem } = await runner.run(worktree, ['xargs', '-0', 'du', '-skl'], { input: toInput(paths) });
  const lines = output.slice(0, -1).split(/\n(?=\d+\t\.\/)/);
  const sizes = new Map(lines.map((line) => [line.replace(/^\d+\t\.\//, ''), Number.parseInt(line, 10)]));
  // Its exit code does not tell a path that has gone from a du that broke off.
  for (const path of paths) {
    if (!sizes.has(path) && (await host.stat(posix.join(worktree, path))))
      throw new ClankieError('program_failed', `du failed: ${oneLine(problem, 400)}`);
  }
  return paths.flatMap((path) => (sizes.has(path) ? { path, kilobytes: sizes.get(path) ?? 0 } : []));
}

export function pruneAttic(attic: string, before: string): void {
  for (const name of statSync(attic, { throwIfNoEntry: false }) ? readdirSync(attic) : []) {
    if (statSync(join(attic, name)).mtimeMs < Date.parse(before)) rmSync(join(attic, name));
  }
}

async function must({ runner }: Site, folder: string, argv: string[], paths: string[] = []): Promise<void> {
  const { exitCode, problem } = await runner.run(folder, argv, { input: toInput(paths) });
  if (exitCode !== 0) throw new ClankieError('program_failed', `${argv[0]} failed: ${oneLine(problem, 400)}`);
}

const toInput = (paths: string[]) => paths.map((path) => `./${path}\0`).join('');
