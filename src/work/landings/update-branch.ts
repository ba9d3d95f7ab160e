import { listChanged } from '../../git/changes.ts';
import { areSigned, copyCommits, mustSign, readCommit, readMessages, writeCommit } from '../../git/commits.ts';
import type { Git, StoppedMerge } from '../../git/git.ts';
import { refreshUnconverted } from '../../git/status.ts';
import { archiveAndRemove } from '../worktrees/archive.ts';
import { type BranchHistory, continuesBase } from '../worktrees/history.ts';
import { withOwnersHooks } from '../worktrees/hooks.ts';
import { updateSubmodules } from '../worktrees/submodules.ts';
import { moveBranch, type TaskHost } from '../worktrees/task-host.ts';
import { listOverwrittenUntracked } from './fast-forward.ts';
import type { LandingRequest } from './landing.ts';

/** What must be done to a commit before it can land. */
export type UpdateNeeds = {
  /** The task holds commits that were removed from the base, so only the task's own changes may land. */
  replay: boolean;
  /** It lacks the base's tip, or has it only as a later parent. */
  merge: boolean;
  signing: boolean;
};

type Branch = BranchHistory & { tip: string; commit: string; base: string; title: string };

/** Both are called before the branch changes, so that `undoUpdate` works after a crash. */
type Progress = { onMerge(baseCommits: string[]): void; onCommit(made: string): void };

/** A pull request is merged by its forge, so it need not have the base's tip. */
export async function findNeeds(repo: Git, branch: Branch, isPullRequest: boolean): Promise<UpdateNeeds | undefined> {
  const needs = {
    replay: branch.removed.length > 0,
    merge: !isPullRequest && !(await continuesBase(repo, branch.tip, branch.commit)),
    signing: (await mustSign(repo)) && !(await areSigned(repo, branch.commits)),
  };
  return Object.values(needs).includes(true) ? needs : undefined;
}

/**
 * Puts a commit that can land on the task's branch, and gives it. Or it leaves a merge in progress, and gives why.
 * If it throws, `undoUpdate` puts the branch back.
 */
export async function updateBranch(
  host: TaskHost,
  branch: Branch,
  needs: UpdateNeeds,
  { onMerge, onCommit }: Progress,
): Promise<{ commit: string } | StoppedMerge> {
  const { ownerRepo, git, taskId } = host;
  const { tip, commit, removed, commits, base, title } = branch;
  const own = needs.signing && !needs.replay ? await copyCommits(ownerRepo, commits, { sign: true }) : commit;
  // This has the base's files, with the lost commits as parents. Merging it therefore undoes those commits.
  const rewritten = { tree: `${tip}^{tree}`, parents: [tip, ...removed], message: `${base} as it was rewritten` };
  const incoming = needs.replay ? await writeCommit(ownerRepo, rewritten) : tip;
  const mustMerge = needs.merge || needs.replay;
  onMerge(mustMerge ? [tip, incoming] : []);

  let [head, made] = [commit, own];
  if (mustMerge) {
    await host.send([incoming]);
    const changed = await listChanged(git, `${commit}...${incoming}`);
    // Git would silently overwrite an ignored file, and refuse for one that the set-up or the check made.
    await archiveAndRemove(host, await listOverwrittenUntracked(git, host.files, changed));
    await refreshUnconverted(git, changed);
    const subject = `Merge ${base} into ${taskId}`;
    const stopped = await (await withOwnersHooks(git)).merge(incoming, `${subject}\n\n${title}`);
    await updateSubmodules(host);
    if (stopped) return stopped;
    head = await git.run(['rev-parse', '--verify', 'HEAD']);
    await host.fetch();
    // The message is read back to keep what the repository's hooks added to it.
    const merged = head === commit ? `${subject}\n\n${title}` : (await readCommit(ownerRepo, head)).message;
    const draft = needs.replay
      ? { ...(await draftReplay(ownerRepo, branch)), parents: [tip] }
      : { message: merged.replace(subject, () => `Merge ${taskId} into ${base}`), parents: [tip, own] };
    made = await writeCommit(ownerRepo, { ...draft, tree: `${head}^{tree}` }, await mustSign(ownerRepo));
  }
  onCommit(made);
  await moveBranch(host, head, made);
  return { commit: made };
}

/** Puts the branch back on `commit` after an update that broke off, if the branch holds nothing else. */
export async function undoUpdate(host: TaskHost, commit: string, { phase, madeCommit }: LandingRequest): Promise<void> {
  if (phase !== 'merging') return;
  const { git } = host;
  const [head, first, second] = (await git.run(['rev-list', '-1', '--parents', 'HEAD', '--'])).split(' ');
  const isOwnMerge = first === commit && second !== undefined;
  if (head !== commit && (isOwnMerge || head === madeCommit)) await git.run(['reset', '-q', '--keep', commit, '--']);
  await updateSubmodules(host);
  await host.fetch();
}

async function draftReplay(repo: Git, { title, commits }: Branch) {
  const [first] = commits;
  if (!first) return { message: title };
  return { message: (await readMessages(repo, commits)) || title, author: (await readCommit(repo, first)).author };
}
