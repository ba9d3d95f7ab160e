import { readdirSync, rmSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ClankieError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import type { Site } from './sites/site.ts';
import type { Task } from './task.ts';

/** Puts files of a worktree in an archive. Whatever Clankie removes or puts back goes here first, in case it was work. */
export async function archive(site: Site, { id, worktree }: Task, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await must(site, worktree, ['mkdir', '-p', site.attic]);
  await must(
    site,
    worktree,
    ['tar', '-cf', posix.join(site.attic, `${id}-${Date.now()}.tar`), '--null', '-T', '-'],
    paths,
  );
}

export async function setAside(site: Site, task: Task, paths: string[]): Promise<void> {
  await archive(site, task, paths);
  if (paths.length > 0) await must(site, task.worktree, ['xargs', '-0', 'rm', '-rf'], paths);
}

/** Those of the paths that hold at most so much. */
export async function keepSmall({ runner }: Site, { worktree }: Task, paths: string[], kilobytes: number) {
  if (paths.length === 0) return [];
  // Without -l, du passes over a second link to a file.
  const { exitCode, output, problem } = await runner.run(worktree, ['xargs', '-0', 'du', '-skl'], {
    input: toInput(paths),
  });
  // A path that has gone is no failure. Without any sizes, though, all would be taken for large and lost.
  if (exitCode === null || !output) throw new ClankieError('program_failed', `du failed: ${oneLine(problem, 400)}`);
  const lines = output.slice(0, -1).split(/\n(?=\d+\t\.\/)/);
  const small = new Set(
    lines.flatMap((line) => (Number.parseInt(line, 10) <= kilobytes ? line.replace(/^\d+\t\.\//, '') : [])),
  );
  return paths.filter((path) => small.has(path));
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
