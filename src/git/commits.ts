import { ClankieError, isDiskFull } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { type Git, gitFailure } from './git.ts';

const AUTHOR = /^author (.*) <(.*)> (\d+ [+-]\d+)$/m;

/** `tree` is any name of a tree. Without `author`, that is the committer. */
export type CommitDraft = { tree: string; parents: string[]; message: string; author?: Record<string, string> };

export async function readCommit(git: Git, id: string): Promise<CommitDraft & { isSigned: boolean }> {
  const text = await git.run(['cat-file', 'commit', id]);
  const [header = '', ...paragraphs] = text.split('\n\n');
  const [, name = '', email = '', date = ''] = AUTHOR.exec(header) ?? [];
  const isUtf8 = !/^encoding /m.test(header);
  return {
    tree: `${id}^{tree}`,
    parents: header.match(/(?<=^parent ).*/gm) ?? [],
    message: isUtf8 ? paragraphs.join('\n\n') : await readMessages(git, [id]),
    author: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` },
    isSigned: /^gpgsig/m.test(header),
  };
}

/** The messages of some commits, one after another, but for those of merges. */
export function readMessages(git: Git, commits: string[]): Promise<string> {
  const flags = ['--no-show-signature', '--no-walk=unsorted', '--no-merges', '--encoding=UTF-8', '--format=%B'];
  return git.run(['log', ...flags, '--stdin'], { input: `${commits.join('\n')}\n` });
}

/** Stores a commit, and moves no branch. */
export async function writeCommit(git: Git, { tree, parents, message, author }: CommitDraft, isSigned = false) {
  const args = ['commit-tree', ...(isSigned ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent]), tree];
  const settings = [...(await git.identityFlags()), '-c', 'i18n.commitEncoding=UTF-8'];
  const result = await git.try([...settings, ...args], { input: `${message.trimEnd()}\n`, env: author, like: 'login' });
  if (result.exitCode === 0) return result.output.trim();
  const failure = gitFailure(args, result);
  if (!isSigned || isDiskFull(failure)) throw failure;
  const why = oneLine(result.problem, 600);
  throw new ClankieError('signing_failed', `This repository's commits must be signed, and Git could not sign: ${why}`);
}

export const mustSign = (git: Git): Promise<boolean> => git.isEnabled('commit.gpgSign');

export async function areSigned(git: Git, commits: string[]): Promise<boolean> {
  for (const id of commits) if (!(await readCommit(git, id)).isSigned) return false;
  return true;
}

/**
 * Copies `commits`, given oldest first, and gives the last one's copy. Authors and messages stay, and so do
 * files unless `trees` replaces them. What a commit in `without` changed becomes part of the next one.
 * A commit that need not change is not copied.
 */
export async function copyCommits(
  git: Git,
  commits: string[],
  { sign = false, without = [] as string[], trees = new Map<string, string>() },
): Promise<string> {
  const copies = new Map<string, string>();
  let last = '';
  for (const id of commits) {
    const old = await readCommit(git, id);
    const parents = old.parents.map((parent) => copies.get(parent) ?? parent);
    const isSame = !trees.has(id) && parents.join() === old.parents.join() && (old.isSigned || !sign);
    if (without.includes(id) && parents[0]) last = parents[0];
    else last = isSame ? id : await writeCommit(git, { ...old, parents, tree: trees.get(id) ?? old.tree }, sign);
    copies.set(id, last);
  }
  return last;
}
