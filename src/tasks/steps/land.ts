import { ClankieError, isDiskFull, isOutage, toClankieError } from '../../core/errors.ts';
import { createKeyedQueue } from '../../core/keyed-queue.ts';
import { limits } from '../../core/limits.ts';
import { oneLine } from '../../core/text.ts';
import { weighCargo } from '../cargo.ts';
import { endLanding } from '../commands.ts';
import { listOpen } from '../concerns/concern.ts';
import { findConcerns } from '../concerns/find.ts';
import { requireBase } from '../git/base.ts';
import { describeChanges } from '../git/changes.ts';
import { fastForward, refuseOverwrite, resumeForward } from '../git/forward.ts';
import { type Git, headOf, type Merge } from '../git/git.ts';
import { traceHistory } from '../git/history.ts';
import { openPullRequest, push, refuseUnpushedBase } from '../git/pull-request.ts';
import { survey, unhide } from '../git/seal.ts';
import { mendTorn } from '../git/torn.ts';
import { type Find, updateLineage } from '../lineage.ts';
import { describeFailure, listPaths, writeCheckFailure, writeConflict, writeRefusal } from '../messages.ts';
import { isGood } from '../status.ts';
import type { Landing, Move, Task } from '../task.ts';
import { reopen, settle, withdraw } from '../transitions.ts';
import type { TaskShell } from './shell.ts';
import { type Doing, placeOf, type Shift } from './step.ts';
import { findNeeds, type Needs, undoUpdate, updateBranch } from './update.ts';

// Each round is a base that moved while the check ran.
const ROUNDS = 5;

/** Lands one task at a time for each repository. */
export function landingStep(shell: TaskShell, find: Find): Doing {
  const inTurn = createKeyedQueue();
  return async (task, shift) => {
    try {
      return await inTurn(task.repo, () => (shift.signal.aborted ? undefined : land(shell, find, task, shift)));
    } catch (error) {
      // It leaves the line, and goes on from its phase when the machine is back or the disk has room.
      if ((task.machine && isOutage(error)) || isDiskFull(error)) throw error;
      // The result still stands, if the branch can be put back. If not, the next look withdraws it.
      await (async () => undoUpdate(shell.sites.of(task), shift.read()))().catch(() => {});
      return (now) => endLanding(now, toClankieError(error).toJSON());
    }
  };
}

async function land(shell: TaskShell, find: Find, given: Task, shift: Shift): Promise<Move> {
  const site = shell.sites.of(given);
  const repo = site.home;
  const git = site.repo.at(given.worktree);
  const isPullRequest = given.landing?.asPullRequest ?? false;
  if (given.landing?.phase === 'merging') await git.abortMerge();

  for (let round = 0; round < ROUNDS; round++) {
    await shell.tidy(shift);
    const task = shift.save((now) => updateLineage(now, find));
    const { base, commit } = task;
    if (!commit) throw new Error(`${task.id} has no commit.`);
    await requireBase(repo, base);
    const history = await traceHistory(repo, task, commit);
    const { tip } = history;
    if (!tip) continue;
    if (history.shared.includes(commit)) return finishLanding(repo, task, shift);
    const subject = { ...history, tip, commit };
    const needs = await findNeeds(repo, subject, isPullRequest);
    const brokenOff = round === 0 && task.landing?.phase;
    if (brokenOff === 'forwarding' && !isPullRequest && (await resumeForward(repo, base, tip, commit, !needs)))
      return finishLanding(repo, task, shift);
    if (brokenOff === 'merging') await site.send([tip]).then(() => mendTorn(git, site.host, tip, 'HEAD'));

    const stir = await shell.findStir(task);
    if (stir) return (now) => ({ ...stir(now), refusal: refuse(task, 'Its agent is at work again.', 'wait') });
    if (brokenOff === 'merging') await undoUpdate(site, task);
    const cargo = await weighCargo(repo, task, find);
    await unhide(git);
    const { commit: head, work } = await survey(placeOf(site, task));
    if (work.length > 0 || head !== commit) return giveUp(task, 'Its worktree has changed since it was checked.');
    // It was verified by a version that did not look for them, or the owner accepted a list that was cut.
    const isScanned = task.concerns && task.concerns.length < limits.taskFiles;
    if (!isScanned && listOpen(await findConcerns(site, task, history, find)).length > 0)
      return handBack([], 'Its commits may hold a secret or a large file.');
    if (isPullRequest)
      await refuseUnpushedBase(repo, task, needs?.replay || history.shared.length === 0 ? [tip] : history.shared);
    else await refuseOverwrite(repo, base, commit, history.from);

    if (!needs) {
      const changes = await describeChanges(repo, history, commit);
      shift.save((now) => enter({ ...now, changes }, { phase: 'forwarding', cargo }));
      if (isPullRequest) return publish(shell, task, commit, shift);
      if (await fastForward(repo, base, tip, commit)) return finishLanding(repo, shift.read(), shift);
      continue;
    }
    const updated = await updateBranch(site, task, subject, needs, shift);
    if (!('commit' in updated)) return handBackMerge(base, updated);
    const move = await checkUpdate(shell, updated.commit, commit, needs, shift);
    if (move) return move;
  }
  throw new ClankieError('git_failed', `${given.base} moved each time that the check ran.`, { hint: 'Land it again.' });
}

/** Makes an updated commit the task's, if its check passes. Otherwise it gives how the landing ends. */
async function checkUpdate(
  shell: TaskShell,
  commit: string,
  before: string,
  needs: Needs,
  shift: Shift,
): Promise<Move | undefined> {
  const task = shift.read();
  const { home } = shell.sites.of(task);
  const history = await traceHistory(home, task, commit);
  const facts = { commit, changes: await describeChanges(home, history, commit) };
  // A secret that was no concern because the base had it is one once the base has lost it.
  if (needs.replay && listOpen(await findConcerns(shell.sites.of(task), task, history, shift.find)).length > 0) {
    const back = handBack([], `It would bring back a secret or a large file that ${task.base} no longer has.`);
    return (now) => back({ ...now, ...facts });
  }
  const hasNewFiles = (await home.ask(['diff-tree', '--quiet', before, commit, '--'])) === undefined;
  const when = hasNewFiles ? ` once ${task.base} had been merged in` : ' when it was run again for the landing';
  // The base may have brought new dependencies.
  const setUp = task.check && task.setup && hasNewFiles ? await shell.setUp(task, shift) : undefined;
  if (setUp && setUp.exitCode !== 0) return giveUp(task, `The set-up command ${describeFailure(setUp)}${when}.`);
  const result = task.check ? await shell.check(shift.read(), commit, shift) : undefined;
  if (await shell.findStir(task)) return undefined;
  if (result?.moved.length) return giveUp(task, `These changed while it was checked: ${listPaths(result.moved)}.`);
  const checked = result?.checked ?? null;
  if (checked && checked.exitCode !== 0) {
    const back = handBack([writeCheckFailure(task, checked, when)], `The check ${describeFailure(checked)}${when}.`);
    return (now) => back({ ...now, ...facts, checked });
  }
  shift.save((now) => enter({ ...now, ...facts, checked }, { phase: 'begun' }));
  return undefined;
}

async function publish({ sites }: TaskShell, task: Task, commit: string, shift: Shift): Promise<Move> {
  const { home } = sites.of(task);
  await push(home, task, commit);
  shift.save((now) => ({ ...now, pushed: commit }));
  const pullRequest = await openPullRequest(home, task);
  return (now) => endLanding({ ...now, pullRequest, described: commit }, null);
}

/** The tasks that it brought along have landed too. They are marked first, so that a crash cannot leave them out. */
async function finishLanding(
  repo: Git,
  { id, base, landing, builtOn = [] }: Task,
  { find, saveOther }: Shift,
): Promise<Move> {
  for (const other of new Set(builtOn.map((each) => each.id))) {
    const commit = find(other)?.commit;
    // Its work may have landed as a copy, or with a merge by hand.
    if (!commit || !(landing?.cargo.commits?.[other] === commit || (await repo.isAncestor(commit, headOf(base)))))
      continue;
    saveOther(other, (now) => {
      if (now.commit !== commit || !isGood(now) || now.step === 'landing') return now;
      const landed = settle(
        { ...now, landing: null, epoch: now.epoch + 1 },
        'landed',
        null,
        `It landed with ${id}.`,
        Date.now(),
      );
      return { ...landed, ending: landed.ending && { ...landed.ending, isQuiet: true } };
    });
  }
  return (task) => settle(endLanding(task, null), 'landed', null, null, Date.now());
}

const enter = (task: Task, more: Partial<Landing>): Task => ({
  ...task,
  landing: task.landing && { ...task.landing, ...more },
});

const handBackMerge = (base: string, { conflicts, refusal }: Merge): Move =>
  conflicts.length > 0
    ? handBack([writeConflict(base, conflicts)], `It conflicts with ${base} in ${listPaths(conflicts)}.`)
    : handBack(
        [writeRefusal(`commit a merge of ${base}, which is still in progress`, refusal)],
        `A Git hook refused the merge of ${base}: ${oneLine(refusal, 600)}`,
      );

/** What the agent then does has not been approved, so it ends as any task does, and is landed anew. */
const handBack =
  (messages: string[], why: string): Move =>
  (task) => {
    const hint = `Run \`clankie task wait ${task.id}\`, then land it again.`;
    const refusal = new ClankieError('landing_sent_back', `${why} It has gone back to its agent.`, { hint }).toJSON();
    return { ...reopen(task, messages.length > 0 ? 'preparing' : 'checking', messages), refusal };
  };

const giveUp =
  (given: Task, why: string): Move =>
  (task) => ({ ...withdraw(task, why, Date.now()), refusal: refuse(given, why, 'resume') });

const refuse = ({ id }: Task, why: string, next: string) =>
  new ClankieError('task_not_ready', why, { hint: `Run \`clankie task ${next} ${id}\`.` }).toJSON();
