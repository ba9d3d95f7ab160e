import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { CommandResult } from '../../hosts/runner.ts';
import { archive, setAside } from '../attic.ts';
import { shellOptionsOf } from '../command-options.ts';
import { survey } from '../git/seal.ts';
import { isLink, stamp } from '../git/stamps.ts';
import { listStrays, recordIgnored } from '../ignored.ts';
import { endCommandProcesses } from '../processes.ts';
import { hasWorktree } from '../sites/site.ts';
import type { Sites } from '../sites/sites.ts';
import type { Check, Task } from '../task.ts';
import { findAgent, findStir } from './agent.ts';
import { type Fleet, placeOf, type Shift } from './step.ts';

/** Runs a task's set-up and its check, and tells what they leave behind from what the agent did. */
export class TaskShell {
  readonly sites: Sites;
  readonly #fleet: Pick<Fleet, 'courier'>;

  constructor(sites: Sites, fleet: Pick<Fleet, 'courier'>) {
    this.sites = sites;
    this.#fleet = fleet;
  }

  /** The way back to listening, if the agent is at it again. */
  async findStir(task: Task) {
    const agent = await findAgent(this.#fleet, task);
    // Behind a cut link it may be, so nothing is concluded.
    if (agent.obstacle === 'machine_unreachable')
      throw new ClankieError('machine_unreachable', `${task.machine?.label} cannot be reached.`);
    return findStir(this.#fleet, task, agent);
  }

  async setUp(task: Task, shift: Shift): Promise<CommandResult> {
    const setupResult = await this.#run('setup', task, shift);
    shift.save((now) => ({ ...now, setupResult }));
    return setupResult;
  }

  /** For a worktree that is exactly `commit`. `moved` names what was not so any more when the check ended. */
  async check(task: Task, commit: string, shift: Shift): Promise<{ checked: Check; moved: string[] }> {
    const result = await this.#run('check', task, shift);
    const after = await survey(placeOf(this.sites.of(task), shift.read()));
    const moved = [...(after.commit === commit ? [] : [task.branch]), ...after.work.map(({ path }) => path)];
    return { checked: { ...result, commit }, moved };
  }

  /** Accounts for a command that has ended, or that a crash or a command of the owner's cut off. */
  async tidy({ read, save }: Shift): Promise<Task> {
    const task = read();
    if (!task.running) return task;
    const { what, had } = task.running;
    const site = this.sites.of(task);
    await endCommandProcesses(site.runner, task);
    const place = placeOf(site, task);
    const isThere = await hasWorktree(site, task);
    const found = isThere && (await survey(place));
    // Asked last: whatever was there by then may be the agent's.
    if (!found || (await this.findStir(task))) return save((now) => ({ ...now, running: null }));

    const made = found.work.filter(({ path }) => !had.includes(path));
    const untracked = made.filter(({ code }) => code === '??');
    if (untracked.length > limits.litterFiles)
      throw new Error(
        `The ${what} left ${untracked.length} files that Git does not ignore, and the limit is ${limits.litterFiles}. Ignore or remove them, then resume the task.`,
      );
    // A lockfile that an install rewrote is no work of the agent's.
    const changed = made.filter(({ code }) => what === 'setup' && (code === ' M' || code === ' D'));
    await archive(
      site,
      task,
      changed.flatMap(({ code, path }) => (code === ' M' ? path : [])),
    );
    if (changed.length > 0) {
      const input = changed.map(({ path }) => path).join('\0');
      await place.git.run(['--literal-pathspecs', 'checkout', '-q', '--pathspec-from-file=-', '--pathspec-file-nul'], {
        input,
      });
    }
    const litter = {
      ...found.litter,
      ...(await stamp(
        place.git,
        site.host,
        untracked.map(({ path }) => path),
      )),
    };
    const setupFiles = [
      ...new Set([...task.setupFiles, ...(what === 'setup' ? untracked.map(({ path }) => path) : [])]),
    ];
    const ignored = await recordIgnored(site, task);
    return save((now) => ({ ...now, litter, setupFiles, ignored, running: null }));
  }

  async #run(what: 'setup' | 'check', task: Task, shift: Shift): Promise<CommandResult> {
    const site = this.sites.of(task);
    const place = placeOf(site, task);
    const { work, litter } = await survey(place);
    // A pass must not rest on what an earlier run left, or on what was only taken for that.
    await setAside(
      site,
      task,
      Object.keys(litter).filter((path) => !task.setupFiles.includes(path)),
    );
    // Whatever is there before it runs is not its own, however lately it was written.
    const strays = (await listStrays(site, task)).slice(0, limits.litterFiles);
    if (what === 'setup') {
      // Run again, `ln -s` would follow its own link, and put a second one in the owner's folder.
      const made = task.ignored.filter((path) => !path.endsWith('/') && !strays.includes(path));
      const stamps = { ...(await stamp(place.git, site.host, made)), ...litter };
      await setAside(
        site,
        task,
        [...made, ...task.setupFiles].filter((path) => isLink(stamps[path])),
      );
    }
    shift.save((now) => ({ ...now, strays, running: { what, had: work.map(({ path }) => path) } }));
    const options = shellOptionsOf(task, what);
    const result = await site.runner.shell(task.worktree, task[what] ?? '', task.commandSeconds, shift.signal, options);
    await this.tidy(shift);
    return result;
  }
}
