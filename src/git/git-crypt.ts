import { rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '../core/text.ts';
import { localHost } from '../hosts/local.ts';
import type { Git } from './git.ts';

// git-crypt looks for its keys in the worktree's own Git folder, which a new worktree has to be given.

/** The flags with which `git worktree add` can decrypt, if the owner has unlocked the repository. */
export async function decryptingFlags(repo: Git): Promise<string[]> {
  const filters = await repo.ask(['config', '--get-regexp', '^filter\\.git-crypt.*\\.(smudge|clean)$']);
  if (!filters) return [];
  const folder = shellQuote(await repo.findGitFolder());
  return filters.split('\n').flatMap((line) => ['-c', line.replace(' ', () => `=GIT_DIR=${folder} `)]);
}

/** It is a link, so that `git-crypt lock` leaves no copy of a key behind. */
export async function shareKeys(repo: Git, gitFolder: string): Promise<void> {
  const keys = join(await repo.findGitFolder(), 'git-crypt');
  if (!(await localHost.stat(keys))) return;
  await rm(join(gitFolder, 'git-crypt'), { force: true });
  await symlink(keys, join(gitFolder, 'git-crypt'));
}
