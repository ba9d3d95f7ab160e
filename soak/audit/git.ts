import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Folder } from '../../testkit/repository.ts';
import type { Claim } from './evidence.ts';

/** An agent's file holds its own path. A task's work is right if its folder has the file `fixed`. */
export function isInCommit(repo: Folder, commit: string, path: string): boolean {
  try {
    return repo.git('show', `${commit}:${path}`) === path;
  } catch {
    return false;
  }
}

export const isInFolder = (folder: string, path: string): boolean =>
  existsSync(join(folder, path)) && readFileSync(join(folder, path), 'utf8').trim() === path;

/** `passLog` is the file to which the check itself adds each commit that it passes. */
export function checkClaim(repo: Folder, name: string, commit: string, written: string[], passLog: string): Claim {
  return {
    commit,
    passes: isInCommit(repo, commit, `${name}/fixed`),
    wasChecked: readFileSync(passLog, 'utf8').includes(`${name} ${commit}`),
    lacks: written.filter((path) => !isInCommit(repo, commit, path)),
  };
}
