import { codeOf, isDiskFull, isOutage, messageOf } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import { sleep } from '../core/waiting.ts';
import { isDriven } from './status.ts';
import { type Doing, findOverdue } from './steps/step.ts';
import type { Move, Step, Task } from './task.ts';
import type { Tasks } from './tasks.ts';
import { breakDown } from './transitions.ts';

// Git's locks and a herdr that is being replaced pass in a moment.
const PAUSES_MS = [250, 1000, 3000];
const OUTAGE_PAUSE_MS = 2000;

export type Steps = Record<Exclude<Step, 'waiting' | 'settled'>, Doing>;

/** Takes each task through its steps, one at a time. Tasks do not wait for each other. */
export class Foreman {
  readonly #tasks: Tasks;
  readonly #steps: Steps;
  readonly #log: Log;
  readonly #drives = new Map<string, Promise<void>>();
  readonly #shifts = new Map<string, { epoch: number; scope: AbortController }>();
  #isStopping = false;

  constructor(tasks: Tasks, steps: Steps, log: Log) {
    this.#tasks = tasks;
    this.#steps = steps;
    this.#log = log;
  }

  /** Call for each task after a start, and after each change. */
  attend(task: Task): void {
    const shift = this.#shifts.get(task.id);
    if (shift && shift.epoch !== task.epoch) shift.scope.abort();
    if (!isDriven(task) || this.#drives.has(task.id) || this.#isStopping) return;
    // It starts a moment later, so that it is registered before it can end.
    this.#drives.set(
      task.id,
      Promise.resolve().then(() => this.#drive(task.id)),
    );
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    for (const { scope } of this.#shifts.values()) scope.abort();
    await Promise.all(this.#drives.values());
  }

  async #drive(id: string): Promise<void> {
    let [failures, hasFailed] = [0, false];
    for (let task = this.#tasks.find(id); task && isDriven(task) && !this.#isStopping; task = this.#tasks.find(id)) {
      const scope = new AbortController();
      const { signal } = scope;
      this.#shifts.set(id, { epoch: task.epoch, scope });
      const read = () => {
        signal.throwIfAborted();
        return this.#tasks.require(id);
      };
      const save = (move: Move) => {
        signal.throwIfAborted();
        return this.#tasks.update(id, move);
      };
      const find = (other: string) => this.#tasks.find(other);
      const saveOther = (other: string, move: Move) => void (find(other) && this.#tasks.update(other, move));
      try {
        const move = await this.#steps[task.step as keyof Steps](task, { signal, read, save, find, saveOther });
        if (move) save(move);
        [failures, hasFailed] = [0, false];
      } catch (error) {
        if (signal.aborted) continue;
        if (!hasFailed) this.#log.warn({ err: error, task_id: id, step: task.step }, 'a step of a task failed');
        hasFailed = true;
        // These say nothing about the task, so they use up no try.
        const isPassing = isOutage(error) || isDiskFull(error) || codeOf(error) === 'ERR_SQLITE_ERROR';
        await sleep(this.#recover(id, error, isPassing ? OUTAGE_PAUSE_MS : PAUSES_MS[failures++], save), signal);
      }
    }
    this.#shifts.delete(id);
    this.#drives.delete(id);
  }

  /** Ends the task if trying again is no use. Gives how long to wait otherwise. */
  #recover(id: string, error: unknown, pause: number | undefined, save: (move: Move) => Task): number {
    try {
      if (pause === undefined) {
        save((now) => breakDown(now, messageOf(error), Date.now()));
        return 0;
      }
      const overdue = findOverdue(this.#tasks.require(id));
      if (overdue) save(overdue);
      return overdue ? 0 : pause;
    } catch {
      return OUTAGE_PAUSE_MS;
    }
  }
}
