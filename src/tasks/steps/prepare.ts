import { ClankieError } from '../../core/errors.ts';
import { isSamePath } from '../../core/files.ts';
import { pollUntil } from '../../core/waiting.ts';
import { requireBase } from '../git/base.ts';
import { type Git, headOf } from '../git/git.ts';
import { decryptingFlags, shareKeys } from '../git/git-crypt.ts';
import { installHooks } from '../git/hooks.ts';
import { listDirty, trustIndex } from '../git/status.ts';
import { updateSubmodules } from '../git/submodules.ts';
import { recordIgnored } from '../ignored.ts';
import { inheritLineage } from '../lineage.ts';
import { describeFailure, listPaths } from '../messages.ts';
import { hasWorktree, type Site } from '../sites/site.ts';
import type { Task } from '../task.ts';
import { fail, goTo } from '../transitions.ts';
import type { TaskShell } from './shell.ts';
import type { Doing } from './step.ts';

const ORPHAN_MS = 30_000;

/** The steps that give a task its branch and its worktree. */
export function preparingSteps(shell: TaskShell, find: (id: string) => Task | undefined) {
  const preparing: Doing = async (task, shift) => {
    const { worktree, branch, base, start, after } = task;
    const site = shell.sites.of(task);
    if (start && (await hasWorktree(site, task)))
      return goTo('setting_up', task.isIncomplete ? await complete(site, task) : {});
    const { repo } = site;
    const git = repo.at(worktree);
    // Git cannot have both a branch `clankie` and a folder of branches of that name.
    if (!start && branch.startsWith('clankie/') && (await site.home.resolve(headOf('clankie'))))
      return goTo('preparing', { branch: branch.replace('/', '-') });
    const earlier = start ? [] : after.map((id) => find(id)?.commit ?? id);
    const lineage = inheritLineage(
      after.flatMap((id) => find(id) ?? []),
      find,
    );
    const [first = start ?? (await requireBase(site.home, base)), ...others] = earlier;

    await site.send([first, ...others]);
    await site.configure();
    await clearRemains(repo, task);
    shift.save((now) => ({ ...now, isIncomplete: true }));
    // A branch that has had work on it is never moved.
    const hasWork = start && (await repo.resolve(headOf(branch)));
    const what = hasWork ? [worktree, branch] : ['--no-track', '-B', branch, worktree, first];
    await repo.run([...(task.machine ? [] : await decryptingFlags(repo)), 'worktree', 'add', '-q', ...what], {
      like: 'login',
    });
    const made = await complete(site, task);
    for (const [at, commit] of others.entries()) {
      const stopped = await git.merge(commit, `Merge ${after[at + 1]} for ${task.id}`);
      if (!stopped) continue;
      await clearRemains(repo, task);
      await repo.run(['branch', '-D', branch]);
      return fail('dependency_failed', `The tasks that it follows conflict in ${listPaths(stopped.conflicts)}.`);
    }
    if (others.length > 0) await updateSubmodules(site, git);
    if (start) return goTo('setting_up', made);
    const head = await git.run(['rev-parse', '--verify', 'HEAD']);
    return goTo('setting_up', { ...made, ...lineage, ...(after.length === 0 && { baseCommits: [head] }), start: head });
  };

  const setting_up: Doing = async (_, shift) => {
    const task = await shell.tidy(shift);
    if (!task.setup || task.isSetUp) return goTo('finding_agent');
    const result = await shell.setUp(task, shift);
    if (result.exitCode === 0) return goTo('finding_agent', { isSetUp: true });
    return fail('never_started', `The set-up command ${describeFailure(result)}.`);
  };

  return { preparing, setting_up };
}

/** Gives a new worktree what the owner's checkout has and `git worktree add` leaves out. */
async function complete(site: Site, task: Task): Promise<Partial<Task>> {
  const git = site.repo.at(task.worktree);
  const gitFolder = await git.run(['rev-parse', '--absolute-git-dir']);
  if (!task.machine) await shareKeys(site.home, gitFolder);
  // Otherwise the agent's `git commit -a` would convert them.
  if ((await listDirty(git)).length > 0) await trustIndex(git);
  await installHooks(site, git);
  await updateSubmodules(site, git);
  const ignored = await recordIgnored(site, { ...task, gitFolder, strays: [] });
  return { gitFolder, ignored, strays: [], isIncomplete: false, isSetUp: false, running: null, litter: {} };
}

/** Forgets a worktree whose folder is gone, or removes one that was still being made and so holds nobody's work. */
async function clearRemains(repo: Git, { worktree, start, machine }: Task): Promise<void> {
  const findOwn = async () =>
    (await repo.listWorktrees()).find(({ path }) => (machine ? path === worktree : isSamePath(path, worktree)));
  // The Git that a dead service had started may still be checking it out.
  await pollUntil(async () => !(await findOwn())?.lock, { timeoutMs: ORPHAN_MS, everyMs: 200 });
  if (!(await findOwn())) return;
  // Git refuses to remove a folder that has lost its link, whatever the force.
  const { exitCode, problem } = await repo.try(['worktree', 'remove', ...(start ? [] : ['-f', '-f']), worktree]);
  if (exitCode !== 0) throw new ClankieError('git_failed', `${worktree} is in the way: ${problem}`);
}
