import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ClankieError } from '../core/errors.ts';
import { shellQuote } from '../core/text.ts';
import { localHost } from '../hosts/local.ts';
import { type Git, headOf } from './git.ts';

// Files in a worktree's Git folder. During one of these commands, HEAD is detached and the file names the branch.
const AWAY_FROM_BRANCH = {
  'rebase-merge/head-name': 'rebase',
  'rebase-apply/head-name': 'rebase',
  BISECT_START: 'bisect',
};
const ON_BRANCH = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-apply/applying': 'am',
};

/** The base's commit. Throws what became of the base, if it is gone. */
export async function requireBase(repo: Git, base: string): Promise<string> {
  const tip = await repo.resolve(headOf(base));
  if (tip) return tip;
  const { output } = await repo.try(['log', '-g', '--no-show-signature', '--format=%gs', '--branches', '--']);
  const renaming = `Branch: renamed ${headOf(base)} to refs/heads/`;
  const name = output
    .split('\n')
    .find((line) => line.startsWith(renaming))
    ?.slice(renaming.length);
  if (!name)
    throw new ClankieError('branch_unknown', `The branch ${base} is gone.`, {
      hint: 'Bring it back, or merge by hand.',
    });
  const rename = `git branch -m ${shellQuote(name)} ${shellQuote(base)}`;
  throw new ClankieError('branch_unknown', `The branch ${base} was renamed to ${name}.`, {
    hint: `Run \`${rename}\`, land the task, and rename the branch again.`,
  });
}

/** Where the base is checked out, if anywhere. Throws if the owner is in the middle of a rebase or the like on it. */
export async function findBaseCheckout(repo: Git, base: string): Promise<Git | undefined> {
  const worktrees = await repo.listWorktrees();
  let found: Git | undefined;
  for (const [at, { path, branch }] of worktrees.entries()) {
    if (branch && branch !== headOf(base)) continue;
    const git = at === 0 ? repo : repo.at(path);
    // Its folder may have been deleted, or be on a disk that is away.
    if (at > 0 && !(await localHost.stat(join(path, '.git')))) continue;
    const folder = await git.findGitFolder();
    for (const [file, command] of Object.entries(branch ? ON_BRANCH : AWAY_FROM_BRANCH)) {
      const text = (await readFile(join(folder, file), 'utf8').catch(() => undefined))?.trim();
      if (text === undefined || !(branch || text === base || text === headOf(base))) continue;
      throw new ClankieError('base_busy', `A \`git ${command}\` of ${base} is in progress in ${git.folder}.`);
    }
    if (branch) found ??= git;
  }
  return found;
}
