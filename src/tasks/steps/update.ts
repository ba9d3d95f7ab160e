import { setAside } from '../attic.ts';
import { listChanged } from '../git/changes.ts';
import { listInTheWay } from '../git/forward.ts';
import type { Git, Merge } from '../git/git.ts';
import { continuesBase, type History } from '../git/history.ts';
import { withOwnersHooks } from '../git/hooks.ts';
import { areSigned, copyCommits, mustSign, readCommit, readMessages, writeCommit } from '../git/rewrite.ts';
import { settleUnconverted } from '../git/status.ts';
import { updateSubmodules } from '../git/submodules.ts';
import { addBaseCommits } from '../lineage.ts';
import { moveBranch, type Site } from '../sites/site.ts';
import type { Landing, Task } from '../task.ts';
import type { Shift } from './step.ts';

/** What keeps a commit from landing as it is. */
export type Needs = {
  /** It holds commits that the base has lost, so only its own changes may land. */
  replay: boolean;
  /** It lacks the base's tip, or has it only as a later parent. */
  merge: boolean;
  signing: boolean;
};

type Subject = History & { tip: string; commit: string };

/** A pull request is merged by its forge, so it need not have the base's tip. */
export async function findNeeds(
  repo: Git,
  { tip, commit, removed, commits }: Subject,
  isPullRequest: boolean,
): Promise<Needs | undefined> {
  const needs = {
    replay: removed.length > 0,
    merge: !isPullRequest && !(await continuesBase(repo, tip, commit)),
    signing: (await mustSign(repo)) && !(await areSigned(repo, commits)),
  };
  return Object.values(needs).includes(true) ? needs : undefined;
}

/**
 * Puts a commit that can land on the task's branch, and gives it. Or it leaves a merge in progress, and gives why.
 * If it throws, `undoUpdate` puts the branch back.
 */
export async function updateBranch(
  site: Site,
  task: Task,
  subject: Subject,
  needs: Needs,
  shift: Shift,
): Promise<{ commit: string } | Merge> {
  const { home } = site;
  const { tip, commit, removed, commits } = subject;
  const git = site.repo.at(task.worktree);
  const note = (more: Partial<Landing>, ...taken: string[]) =>
    shift.save((now) => ({ ...addBaseCommits(now, ...taken), landing: now.landing && { ...now.landing, ...more } }));
  const own = needs.signing && !needs.replay ? await copyCommits(home, commits, { sign: true }) : commit;
  // With the lost commits as its parents, this has the base's files as a later version of theirs. Merging it undoes them.
  const incoming = needs.replay
    ? await writeCommit(home, {
        tree: `${tip}^{tree}`,
        parents: [tip, ...removed],
        message: `${task.base} as it was rewritten`,
      })
    : tip;
  note({ phase: 'merging', made: undefined }, ...(needs.merge || needs.replay ? [tip, incoming] : []));

  let [head, made] = [commit, own];
  if (needs.merge || needs.replay) {
    await site.send([incoming]);
    const changed = await listChanged(git, `${commit}...${incoming}`);
    // Git would overwrite an ignored file without a word, and refuse for one that the set-up or the check made.
    await setAside(site, task, await listInTheWay(git, site.host, changed));
    await settleUnconverted(git, changed);
    const stopped = await (await withOwnersHooks(git)).merge(
      incoming,
      `Merge ${task.base} into ${task.id}\n\n${task.title}`,
    );
    await updateSubmodules(site, git);
    if (stopped) return stopped;
    head = await git.run(['rev-parse', '--verify', 'HEAD']);
    await site.fetch();
    const draft = needs.replay
      ? await draftReplay(home, task, commits)
      : await draftMerge(home, task, head === commit ? undefined : head);
    const parents = needs.replay ? [tip] : [tip, own];
    made = await writeCommit(home, { ...draft, tree: `${head}^{tree}`, parents }, await mustSign(home));
  }
  note({ made });
  await moveBranch(site, task, head, made);
  return { commit: made };
}

/** Takes back an update that broke off, if the branch holds nothing else. The worktree must have no changes. */
export async function undoUpdate(site: Site, { worktree, commit, landing }: Task): Promise<void> {
  if (landing?.phase !== 'merging' || !commit) return;
  const git = site.repo.at(worktree);
  const [head, first, second] = (await git.run(['rev-list', '-1', '--parents', 'HEAD', '--'])).split(' ');
  const isOwnMerge = first === commit && second !== undefined;
  if (head !== commit && (isOwnMerge || head === landing.made)) await git.run(['reset', '-q', '--keep', commit, '--']);
  await updateSubmodules(site, git);
  await site.fetch();
}

/** It keeps what the repository's hooks added to the message of the merge in the worktree. */
async function draftMerge(repo: Git, { id, base, title }: Task, merged: string | undefined) {
  const subject = `Merge ${id} into ${base}`;
  if (!merged) return { message: `${subject}\n\n${title}` };
  return { message: (await readCommit(repo, merged)).message.replace(`Merge ${base} into ${id}`, () => subject) };
}

async function draftReplay(repo: Git, { title }: Task, commits: string[]) {
  const [first] = commits;
  if (!first) return { message: title };
  return { message: (await readMessages(repo, commits)) || title, author: (await readCommit(repo, first)).author };
}
