import { limits } from '../../core/limits.ts';
import { listUntracked, pathsOf } from '../../git/status.ts';
import { archive, archiveAndRemove } from '../worktrees/archive.ts';
import { listGeneratedIgnored, listIgnoredWork } from '../worktrees/ignored.ts';
import { inspectWorktree } from '../worktrees/inspect.ts';
import { endCommandProcesses, tagOf } from '../worktrees/processes.ts';
import { isLink, readStamps } from '../worktrees/stamps.ts';
import { hasWorktree, type WorktreeContext } from '../worktrees/task-host.ts';
import type { CommandRun } from '../worktrees/worktree.ts';
import type { CommandName, TaskConfig } from './config.ts';

export type CheckContext = WorktreeContext & { hasAgentContinued(): Promise<boolean> };

/** Gives nothing if there is no set-up. */
export async function runSetup(context: CheckContext, config: TaskConfig): Promise<CommandRun | undefined> {
  const setupRun = await runCommand(context, config, 'setup');
  if (setupRun) context.update({ setupRun });
  return setupRun;
}

/** For a worktree that holds exactly `commit`. `changed` names what no longer matched it when the check ended. */
export async function runCheck(context: CheckContext, config: TaskConfig, commit: string) {
  const run = await runCommand(context, config, 'check');
  if (!run) return { check: null, changed: [] };
  const worktree = context.read();
  const after = await inspectWorktree(context.host, worktree);
  const changed = [...(after.commit === commit ? [] : [worktree.branch]), ...pathsOf(after.work)];
  return { check: { ...run, commit }, changed };
}

/** Records the files that the last command generated, even if it was cut off, so they are not taken for the agent's. */
export async function recordGeneratedFiles({ host, read, update, hasAgentContinued }: CheckContext): Promise<void> {
  const worktree = read();
  if (!worktree.running || !worktree.created) return;
  const { name, dirtyBefore } = worktree.running;
  await endCommandProcesses(host);
  const found = (await hasWorktree(host)) && (await inspectWorktree(host, worktree));
  // Asked last, because if the agent is working again, anything found so far may be its work.
  if (!found || (await hasAgentContinued())) return update({ running: null });

  const made = found.work.filter(({ path }) => !dirtyBefore.includes(path));
  const untracked = listUntracked(made);
  if (untracked.length > limits.generatedFiles)
    throw new Error(
      `The ${name} left ${untracked.length} files that Git does not ignore, and the limit is ${limits.generatedFiles}. Ignore or remove them, then resume the task.`,
    );
  // A lockfile that an install rewrote is not the agent's work, so it is put back.
  const rewritten = made.filter(({ code }) => name === 'setup' && (code === ' M' || code === ' D'));
  await archive(host, pathsOf(rewritten.filter(({ code }) => code === ' M')));
  await host.git.runOnPaths(['checkout', '-q'], pathsOf(rewritten));
  update({
    generatedFiles: { ...found.generated, ...(await readStamps(host, untracked)) },
    setupFiles: [...new Set([...worktree.setupFiles, ...(name === 'setup' ? untracked : [])])],
    generatedIgnored: await listGeneratedIgnored(host, worktree.created.gitFolder, worktree.ignoredFiles),
    running: null,
  });
}

async function runCommand(context: CheckContext, config: TaskConfig, name: CommandName) {
  const { command, folder, env } = config[name];
  if (!command) return undefined;
  const { host, signal } = context;
  const worktree = context.read();
  const { work, generated } = await inspectWorktree(host, worktree);
  // A pass must not depend on what an earlier run of the check left.
  const stale = Object.keys(generated).filter((path) => !worktree.setupFiles.includes(path));
  await archiveAndRemove(host, stale);
  // Whatever is there before the command runs is not the command's, however lately it was written.
  const ignoredFiles = (await listIgnoredWork(host, worktree)).slice(0, limits.generatedFiles);
  if (name === 'setup') {
    // Run again, `ln -s` would follow its own link, and put a second one in the owner's folder.
    const made = worktree.generatedIgnored.filter((path) => !path.endsWith('/') && !ignoredFiles.includes(path));
    const stamps = { ...(await readStamps(host, made)), ...generated };
    const links = [...made, ...worktree.setupFiles].filter((path) => isLink(stamps[path]));
    await archiveAndRemove(host, links);
  }
  context.update({ ignoredFiles, running: { name, dirtyBefore: pathsOf(work) } });
  const options = { folder, keep: env, tag: tagOf(worktree.path) };
  const result = await host.runner.shell(worktree.path, command, config.commandSeconds, signal, options);
  await recordGeneratedFiles(context);
  return { command, ...result };
}
