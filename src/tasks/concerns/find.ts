import { limits } from '../../core/limits.ts';
import { type History, traceHistory } from '../git/history.ts';
import { copyCommits, readCommit } from '../git/rewrite.ts';
import type { Find } from '../lineage.ts';
import { isSweepMessage } from '../messages.ts';
import { moveBranch, type Site } from '../sites/site.ts';
import type { Task } from '../task.ts';
import type { Acceptances, Concern } from './concern.ts';

type Found = { concerns: Concern[]; accepted: Acceptances };

/** The concerns in all that a task would land. What the owner accepted for a task that it follows counts for it too. */
export async function findConcerns(site: Site, task: Task, history: History, find: Find): Promise<Found> {
  return collect(task, await scan(site, task, history), find);
}

/**
 * The same, but first takes out of the branch any commit of Clankie's own that alone still holds something that the
 * agent has removed. The agent did not make that commit, and may be unable to rewrite it. Gives the new last commit.
 */
export async function findConcernsAndTidy(
  site: Site,
  task: Task,
  commit: string,
  find: Find,
): Promise<Found & { commit: string }> {
  const history = await traceHistory(site.home, task, commit);
  const findings = await scan(site, task, history);
  const found = collect(task, findings, find);
  const without: string[] = [];
  for (const id of new Set(
    findings.flatMap((each) => (each.isRemoved && !found.accepted[each.concern.key] ? each.commit : [])),
  )) {
    const { message, parents } = await readCommit(site.home, id);
    if (parents.length === 1 && isSweepMessage(task, message)) without.push(id);
  }
  if (without.length === 0) return { ...found, commit };
  const copy = await copyCommits(site.home, history.commits, { without });
  await moveBranch(site, task, commit, copy);
  return findConcernsAndTidy(site, task, copy, find);
}

async function scan(site: Site, { worktree }: Task, history: History) {
  const { scanCommits } = await import('./scan.ts');
  return scanCommits(site, site.repo.at(worktree), history);
}

function collect(task: Task, findings: { concern: Concern }[], find: Find): Found {
  const accepted: Acceptances = Object.assign(
    {},
    ...(task.builtOn ?? []).map(({ id }) => find(id)?.accepted),
    task.accepted,
  );
  const concerns = findings.map(({ concern }) => concern);
  // The open ones come first, so that none is accepted unseen because the list was cut.
  concerns.sort((one, other) => Number(one.key in accepted) - Number(other.key in accepted));
  return { concerns: concerns.slice(0, limits.taskFiles), accepted };
}
