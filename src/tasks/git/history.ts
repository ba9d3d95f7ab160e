import { type Git, headOf } from './git.ts';

// Only a commit that was made on the base is surely the base's. A merge or a reset may have put the task's own there.
const MADE_THERE = /^([\da-f]+) (?:commit|cherry-pick|revert)\b/gm;

/** `baseCommits` are commits that the task took from its base, which may have been rewritten since. */
export type Origin = { base: string; start: string | null; baseCommits?: string[]; changes: { from: string } | null };

/** How a task's commit relates to its base. */
export type History = {
  /** Undefined if the base is gone. */
  tip: string | undefined;
  /** The newest commit that the two share. */
  shared: string | undefined;
  /** The last commits that the task took from the base and that the base has lost since, as by an amend or a reset. */
  removed: string[];
  /** Where the work that would land begins. */
  from: string;
  /** The commits of that work, oldest first. */
  commits: string[];
};

/** `git` has the commit, and `home` is the owner's repository. */
export async function traceHistory(git: Git, origin: Origin, commit: string, home = git): Promise<History> {
  const known = origin.changes?.from ?? origin.start ?? commit;
  const tip = await git.resolve(headOf(origin.base));
  const shared = tip && (await git.ask(['merge-base', tip, commit]));
  const listAfter = (others: string[]) =>
    git.lines(['rev-list', '--topo-order', '--reverse', commit, '--not', ...others, '--']);
  if (!tip) return { tip, shared, removed: [], from: known, commits: await listAfter([known]) };
  if (shared === commit) return { tip, shared, removed: [], from: known, commits: [] };

  const ahead = await listAfter([tip]);
  const log = await home.try(['log', '-g', '--no-show-signature', '--format=%H %gs', headOf(origin.base), '--']);
  const ofBase = new Set([...(origin.baseCommits ?? []), ...[...log.output.matchAll(MADE_THERE)].map(([, id]) => id)]);
  const lost = ahead.filter((id) => ofBase.has(id));
  const newest = lost.at(-1);
  if (!newest) return { tip, shared, removed: [], from: shared ?? known, commits: ahead };
  const removed = await git.lines(['merge-base', '--independent', ...lost]);
  return { tip, shared, removed, from: newest, commits: await listAfter([tip, ...removed]) };
}

/** Whether first parents lead from the commit to the tip, so that `HEAD~1` and `log --first-parent` follow the base. */
export async function continuesBase(git: Git, tip: string, commit: string): Promise<boolean> {
  const chain = await git.lines(['rev-list', '--first-parent', '--parents', commit, '--not', tip, '--']);
  return chain.at(-1)?.split(' ')[1] === tip;
}
