import { limits } from '../../core/limits.ts';
import { findConcernsAndTidy } from '../concerns/find.ts';
import { describeChanges, listChanged } from '../git/changes.ts';
import { traceHistory } from '../git/history.ts';
import { findLooseLink } from '../git/nested.ts';
import { seal } from '../git/seal.ts';
import { dropLinks } from '../git/setup-links.ts';
import { isLink } from '../git/stamps.ts';
import { listStrays } from '../ignored.ts';
import { addBaseCommits, updateLineage } from '../lineage.ts';
import { listPaths, writeSweepMessage } from '../messages.ts';
import { hasWorktree, moveBranch, type Site } from '../sites/site.ts';
import type { Move, Task } from '../task.ts';
import { fail, goTo, judgeCheck, judgeConcerns, sendBack, settle } from '../transitions.ts';
import type { TaskShell } from './shell.ts';
import { type Doing, placeOf } from './step.ts';

const ROUNDS = 3;

/** Commits what the agent left, and checks that commit. */
export function checkingStep(shell: TaskShell): Doing {
  return async (given, shift) => {
    const site = shell.sites.of(given);
    if (!(await hasWorktree(site, given))) {
      return given.mayLaunch ? goTo('preparing') : fail('check_failed', 'No check ran: its worktree is gone.');
    }
    let moved: string[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      let task = await shell.tidy(shift);
      const more = await shell.findStir(task);
      if (more) return more;
      const place = placeOf(site, task);
      const sealed = await seal(place, writeSweepMessage(task, round > 0));
      if ('fault' in sealed) return refuse(sealed.fault);
      await site.send();
      await site.fetch();
      task = shift.save((now) => ({ ...updateLineage(now, shift.find), isSweptUp: now.isSweptUp || sealed.isSweptUp }));
      const unlinked = await dropSetupLinks(site, task, sealed.commit);
      const { commit, ...concerns } = await findConcernsAndTidy(site, task, unlinked, shift.find);
      const history = await traceHistory(site.home, task, commit);
      const changes = await describeChanges(site.home, history, commit);
      // A check lists them itself, just before it runs.
      const strays =
        task.check && changes.count > 0 ? task.strays : (await listStrays(site, task)).slice(0, limits.litterFiles);
      const taken = history.shared.filter((id) => id !== commit);
      task = shift.save((now) => ({
        ...addBaseCommits(now, ...taken, ...history.removed),
        ...concerns,
        commit,
        changes,
        strays,
      }));
      // What it has from the tasks that it follows is no change of its own.
      const isIdle = task.after.length > 0 && (await listChanged(site.home, `${task.start}..${commit}`)).length === 0;
      if (changes.count === 0 || isIdle) return finishIdle;
      const fault = await findLooseLink(place, changes.from, commit);
      if (fault) return refuse(fault);
      if (!task.check) return (now) => judgeConcerns({ ...now, checked: null }, Date.now());

      const result = await shell.check(task, commit, shift);
      moved = result.moved;
      const later = await shell.findStir(shift.save((now) => ({ ...now, checked: result.checked })));
      if (later) return later;
      if (moved.length === 0) return (now) => judgeCheck(now, result.checked, Date.now());
    }
    return fail('check_failed', `These changed each time that the check ran: ${listPaths(moved)}.`);
  };
}

async function dropSetupLinks(site: Site, task: Task, commit: string): Promise<string> {
  const links = task.setupFiles.filter((path) => isLink(task.litter[path]));
  if (links.length === 0) return commit;
  const copy = await dropLinks(site.home, await traceHistory(site.home, task, commit), commit, links);
  if (copy !== commit) await moveBranch(site, task, commit, copy);
  return copy;
}

const refuse =
  (fault: string): Move =>
  (task) =>
    sendBack({ ...task, checked: null }, fault, `No check ran. ${fault}`, Date.now());

const finishIdle: Move = (task) => settle({ ...task, checked: null }, 'finished', 'no_changes', null, Date.now());
