import type { Census } from '../../census/census.ts';
import { Git } from '../../git/git.ts';
import { localHost } from '../../hosts/local.ts';
import type { Runner } from '../../hosts/runner.ts';
import { openRemoteHost } from './remote-host.ts';
import type { TaskHost } from './task-host.ts';
import type { Worktree } from './worktree.ts';

const NO_TRANSFERS = {
  async send() {},
  async fetch() {},
  async copyIgnoreRules() {},
  copyRepository: async ({ folder }: Git) => folder,
  async removeRefs() {},
};

/** Finds the computer that each worktree is on. */
export class TaskHosts {
  readonly #census: Census;
  readonly #runner: Runner;
  readonly #archiveFolder: string;

  constructor(census: Census, runner: Runner, archiveFolder: string) {
    this.#census = census;
    this.#runner = runner;
    this.#archiveFolder = archiveFolder;
  }

  /** Throws at once for a machine that is known to be away, or has been removed. */
  of({ id: taskId, worktree }: { id: string; worktree: Worktree }): TaskHost {
    const { machine, path } = worktree;
    const ownerRepo = this.ownerRepoOf(worktree);
    if (!machine) {
      const local = { runner: this.#runner, files: localHost, archiveFolder: this.#archiveFolder };
      return { taskId, ...local, git: ownerRepo.at(path), repo: ownerRepo, ownerRepo, ...NO_TRANSFERS };
    }
    const { problem, source } = this.#census.requireMachine(machine.id);
    if (problem || !source?.remote) throw problem;
    return openRemoteHost(source.remote, taskId, { ...worktree, machine }, ownerRepo);
  }

  ownerRepoOf({ repo }: Worktree): Git {
    return new Git(this.#runner, repo);
  }

  /** Whether the machine can be reached, and when it was last seen. Undefined once it has left the fleet. */
  describeMachine({ machine }: Worktree) {
    return this.#census.findMachine(machine?.id)?.describe();
  }

  isAway(worktree: Worktree): boolean {
    return worktree.machine !== null && !this.describeMachine(worktree)?.reachable;
  }

  /** Calls back at each commit in the worktree. Gives the function that stops it. */
  watchCommits({ machine, created }: Worktree, onCommit: () => void): (() => void) | undefined {
    const files = machine ? this.#census.findMachine(machine.id)?.source?.runs.host : localHost;
    return created ? files?.watch([`${created.gitFolder}/logs/HEAD`], onCommit, () => {}) : undefined;
  }
}
