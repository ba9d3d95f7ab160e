import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { copyCommits } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { BranchHistory } from './history.ts';

/**
 * Removes links that the set-up made from every commit of a task. Gives the new last commit, which has the same files.
 * A rebase or a bisect that passed through one would replace the owner's ignored folder of that name with the link.
 */
export async function dropLinks(git: Git, { from, commits }: BranchHistory, last: string, links: string[]) {
  const list = (commit: string, paths: string[]) =>
    paths.length > 0 ? git.list(['--literal-pathspecs', 'ls-tree', '-z', '--name-only', commit, '--', ...paths]) : [];
  const wanted = new Set([...(await list(from, links)), ...(await list(last, links))]);
  const unwanted = links.filter((path) => !wanted.has(path));
  const trees = new Map<string, string>();
  for (const id of commits) {
    const held = await list(id, unwanted);
    if (held.length > 0) trees.set(id, await writeTreeWithout(git, id, held));
  }
  return trees.size > 0 ? copyCommits(git, commits, { trees }) : last;
}

async function writeTreeWithout(git: Git, commit: string, paths: string[]): Promise<string> {
  const env = { GIT_INDEX_FILE: join(await git.findGitFolder(), `clankie-${randomUUID()}`) };
  const input = paths.map((path) => `0 ${'0'.repeat(commit.length)}\t${path}\0`).join('');
  try {
    await git.run(['read-tree', commit], { env });
    await git.run(['update-index', '-z', '--index-info'], { env, input });
    return await git.run(['write-tree'], { env });
  } finally {
    await rm(env.GIT_INDEX_FILE, { force: true });
  }
}
