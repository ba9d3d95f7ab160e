import { posix } from 'node:path';
import { PLAIN_DIFF } from '../../git/changes.ts';
import type { Git } from '../../git/git.ts';
import { listPaths } from '../../git/paths.ts';
import { OWNERS_REFS } from './submodules.ts';
import type { TaskHost } from './task-host.ts';

export const describeNested = (paths: string[]): string =>
  `${listPaths(paths)} has a Git repository of its own, so the commit would not hold its files. Remove its .git, or leave it out.`;

/** Why nobody else could check out this commit whole, if that is so. */
export async function findBrokenSubmodule({ git, files }: TaskHost, from: string, commit: string) {
  const fields = await git.list([...PLAIN_DIFF, '--raw', '--no-abbrev', '--no-renames', '-z', from, commit, '--']);
  for (let at = 0; at < fields.length; at += 2) {
    const [, mode, , target] = fields[at]?.split(' ') ?? [];
    const path = fields[at + 1];
    if (mode !== '160000' || !target || !path) continue;
    const { output } = await git.try(['config', '-z', '--blob', `${commit}:.gitmodules`, '--get-regexp', '\\.path$']);
    if (!output.includes(`\n${path}\0`)) return describeNested([path]);
    const inside = git.at(posix.join(git.folder, path));
    const isCheckedOut = await files.stat(`${inside.folder}/.git`);
    if (isCheckedOut && (await inside.run(['rev-list', '-1', target, '--not', '--remotes', '--tags'])))
      return `The submodule ${listPaths([path])} is at a commit that its remote lacks, so nobody else could check it out.`;
  }
  return undefined;
}

/** Whether any submodule holds a commit that is nowhere else. */
export async function hasUnpushedSubmodule(git: Git): Promise<boolean> {
  const command = `git rev-list -1 --ignore-missing HEAD refs/stash --branches --not --remotes --tags --glob=${OWNERS_REFS}`;
  return (await git.run(['submodule', 'foreach', '-q', '--recursive', command])) !== '';
}
