import { limits } from '../core/limits.ts';
import { sieveDiff } from '../integrations/workstation/git/diff.ts';
import { isSecret } from '../integrations/workstation/reach/secrets.ts';
import { PLAIN_DIFF } from './git/changes.ts';
import { Git, gitFailure, headOf } from './git/git.ts';
import { traceHistory } from './git/history.ts';
import { survey } from './git/seal.ts';
import { hasWorktree } from './sites/site.ts';
import type { Sites } from './sites/sites.ts';
import { placeOf } from './steps/step.ts';
import type { Task } from './task.ts';

/** All that a task would land, as a patch: what is committed, and while its worktree lasts, what is not yet. */
export async function readDiff(sites: Sites, task: Task, most: number = limits.diffCharacters) {
  // The commit of a task that has ended has been fetched, so it can be read without its machine.
  const isLanded = task.ending?.state === 'landed';
  const site = isLanded || (task.ending && task.commit && sites.isAway(task)) ? undefined : sites.of(task);
  const isOpen = site && (await hasWorktree(site, task));
  const home = new Git(sites.runner, task.repo);
  const repo = isOpen ? site.repo : home;
  const head = (site && (await repo.resolve(headOf(task.branch)))) || task.commit;
  if (!task.start || !head) return { diff: '', truncated: false };

  const { work = [] } = isOpen ? await survey(placeOf(site, task)) : {};
  // The owner's repository has the base as it is now, and the worktree whatever is newer than the task's commit.
  const git = isOpen && (work.length > 0 || head !== task.commit) ? repo.at(task.worktree) : home;
  const from = isLanded ? (task.changes?.from ?? task.start) : (await traceHistory(git, task, head, home)).from;
  const fresh = work.flatMap(({ code, path }) => (code === '??' ? path : []));
  const spans = [
    work.length > 0 ? [from, '--'] : [from, head, '--'],
    ...fresh.slice(0, limits.diffNewFiles).map((path) => ['--no-index', '--', '/dev/null', path]),
  ];
  let diff = '';
  for (const [at, span] of spans.entries()) {
    const args = [...PLAIN_DIFF, '--src-prefix=a/', '--dst-prefix=b/', ...span];
    const result = await git.try(args, { most: most - diff.length + 1 });
    diff += result.output;
    if (result.isCut || diff.length > most) return { diff: diff.slice(0, most).toWellFormed(), truncated: true };
    // With --no-index, 1 only means that there is a difference.
    if (result.exitCode === null || (at === 0 && result.exitCode !== 0)) throw gitFailure(args, result);
  }
  return { diff, truncated: fresh.length > limits.diffNewFiles };
}

/** For a caller who could not read those files any other way. */
export function withholdSecrets(whole: string): { diff: string; withheld: number } {
  const parts: Buffer[] = [];
  const { take, counts } = sieveDiff({ add: (bytes) => void parts.push(bytes) }, (path) => isSecret(`/${path}`));
  take(Buffer.from(whole));
  return { diff: Buffer.concat(parts).toString(), withheld: counts.withheld };
}
