import type { Census } from '../../census/census.ts';
import { localHost } from '../../hosts/local.ts';
import type { Runner } from '../../hosts/runner.ts';
import { Git } from '../git/git.ts';
import type { Order } from '../task.ts';
import { remoteSite } from './remote.ts';
import type { Site } from './site.ts';

const stay = async () => {};
const share = async ({ folder }: Git) => folder;

/** The site of each task. */
export class Sites {
  /** This computer's. */
  readonly runner: Runner;
  readonly #census: Census;
  readonly #attic: string;

  constructor(census: Census, runner: Runner, attic: string) {
    this.#census = census;
    this.runner = runner;
    this.#attic = attic;
  }

  /** Throws at once for a machine that is known to be away, or has been removed. */
  of(task: Order): Site {
    const { runner } = this;
    const home = new Git(runner, task.repo);
    if (!task.machine)
      return {
        runner,
        host: localHost,
        attic: this.#attic,
        repo: home,
        home,
        send: stay,
        fetch: stay,
        configure: stay,
        share,
        vacate: stay,
      };
    const { problem, source } = this.#census.requireStation(task.machine.id);
    if (problem || !source?.remote) throw problem;
    return remoteSite(source.remote, { ...task, machine: task.machine }, home);
  }

  isAway({ machine }: Order): boolean {
    return machine !== undefined && !this.#census.stationOf(machine.id)?.describe().reachable;
  }

  isRemoved({ machine }: Order): boolean {
    return !this.#census.stationOf(machine?.id);
  }

  /** Like `Host.watch`, for as long as the task's machine is in the fleet. */
  watch({ machine }: Order, path: string, onChange: () => void): () => void {
    const host = machine ? this.#census.stationOf(machine.id)?.source?.runs.host : localHost;
    return host?.watch([path], onChange, () => {}) ?? (() => {});
  }
}
