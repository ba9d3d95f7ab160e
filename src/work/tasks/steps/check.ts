import { limits } from '../../../core/limits.ts';
import { describeChanges, listChanged } from '../../../git/changes.ts';
import { listPaths } from '../../../git/paths.ts';
import { findConcerns } from '../../checks/concerns/find.ts';
import { runCheck } from '../../checks/run-command.ts';
import { commitWorktree, writeAutoCommitMessage } from '../../worktrees/commit.ts';
import { traceHistory } from '../../worktrees/history.ts';
import { listIgnoredWork } from '../../worktrees/ignored.ts';
import { findBrokenSubmodule } from '../../worktrees/nested.ts';
import { dropLinks } from '../../worktrees/setup-links.ts';
import { isLink } from '../../worktrees/stamps.ts';
import { hasWorktree, moveBranch } from '../../worktrees/task-host.ts';
import type { TaskEvent } from '../events.ts';
import { inheritAcceptances, updateLineage } from '../lineage.ts';
import type { Submission } from '../task.ts';
import type { WorkContext } from './context.ts';
import { ensureSetUp } from './prepare.ts';

// Each further round is for files that changed while the check ran.
const ROUNDS = 3;

/** Commits what the agent left, looks for concerns in the task's commits, and runs the check on the last one. */
export async function check(context: WorkContext): Promise<TaskEvent> {
  const { read, dispatch, worktree, findContinuation } = context;
  const { host } = worktree;
  if (!(await hasWorktree(host))) return { type: 'worktree_missing' };
  // The set-up may have been edited since the agent started.
  const failure = await ensureSetUp(context);
  if (failure) return { type: 'setup_failed', detail: `No check ran: the set-up command ${failure}.` };

  for (let round = 1; ; round++) {
    const continued = await findContinuation();
    if (continued) return continued;
    const { id, title, config, after } = read();
    const committed = await commitWorktree(host, worktree.read(), writeAutoCommitMessage(id, title, round > 1));
    if ('fault' in committed) return { type: 'commit_refused', detail: committed.fault };
    if (committed.isAutoCommitted) dispatch({ type: 'auto_committed' });
    await host.send();
    await host.fetch();
    dispatch(...updateLineage(read(), context.find));
    const { commit, changes } = await submit(context, await dropSetupLinks(context, committed.commit));

    // A check lists the ignored files itself, just before it runs.
    if (!config.check.command || changes.count === 0)
      worktree.update({ ignoredFiles: (await listIgnoredWork(host, worktree.read())).slice(0, limits.generatedFiles) });
    // Changes inherited from dependencies do not count as this task's.
    const own = after.length > 0 && (await listChanged(host.ownerRepo, `${worktree.read().created?.start}..${commit}`));
    if (changes.count === 0 || (own && own.length === 0)) return { type: 'nothing_changed' };
    const fault = await findBrokenSubmodule(host, changes.from, commit);
    if (fault) return { type: 'commit_refused', detail: fault };

    const { check, changed } = await runCheck(worktree, config, commit);
    if (check) dispatch({ type: 'check_ran', check });
    const later = check && (await findContinuation());
    if (later) return later;
    if (changed.length === 0) return { type: 'checked', check };
    if (round === ROUNDS)
      return { type: 'check_unstable', detail: `These changed each time that the check ran: ${listPaths(changed)}.` };
  }
}

async function dropSetupLinks({ read, worktree: { host } }: WorkContext, commit: string): Promise<string> {
  const { setupFiles, generatedFiles } = read().worktree;
  const links = setupFiles.filter((path) => isLink(generatedFiles[path]));
  if (links.length === 0) return commit;
  const copy = await dropLinks(host.ownerRepo, await traceHistory(host.ownerRepo, read(), commit), commit, links);
  if (copy !== commit) await moveBranch(host, commit, copy);
  return copy;
}

/** Stores the commit that is to be checked, with its changes and its concerns. */
async function submit(context: WorkContext, commit: string): Promise<Submission> {
  const { host } = context.worktree;
  const history = await traceHistory(host.ownerRepo, context.read(), commit);
  const accepted = inheritAcceptances(context.read(), context.find);
  const { concerns, dropAutoCommits } = await findConcerns(host, history, accepted);
  if (dropAutoCommits) {
    const copy = await dropAutoCommits();
    await moveBranch(host, commit, copy);
    return submit(context, copy);
  }
  const submission = { commit, concerns, changes: await describeChanges(host.ownerRepo, history.from, commit) };
  const baseCommits = [...history.shared.filter((id) => id !== commit), ...history.removed];
  context.dispatch({ type: 'submitted', submission, accepted, baseCommits });
  return submission;
}
