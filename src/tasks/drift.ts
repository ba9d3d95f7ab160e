import { once } from 'node:events';
import { coalesce } from '../core/coalesce.ts';
import { isOutage } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Log } from '../core/log.ts';
import { withDeadline } from '../core/waiting.ts';
import { describeChanges } from './git/changes.ts';
import { traceHistory } from './git/history.ts';
import { survey } from './git/seal.ts';
import { updateLineage } from './lineage.ts';
import { listPaths } from './messages.ts';
import { hasWorktree } from './sites/site.ts';
import type { Sites } from './sites/sites.ts';
import { canDrift, isWatched } from './status.ts';
import { findAgent, findStir, type Whereabouts } from './steps/agent.ts';
import { type Fleet, placeOf } from './steps/step.ts';
import type { Move, Task } from './task.ts';
import type { Tasks } from './tasks.ts';
import { withdraw } from './transitions.ts';

/**
 * Withdraws a result when its worktree changes or its agent takes another turn. It looks when the task is read or built
 * on, when its agent does anything, and at each commit, so a quiet task costs nothing.
 */
export class Drift {
  readonly #tasks: Tasks;
  readonly #sites: Sites;
  readonly #fleet: Pick<Fleet, 'census' | 'courier'>;
  readonly #log: Log;
  readonly #watched = new Map<string, { stop(): void; look(): Promise<void>; signs?: string }>();
  readonly #due = new Map<string | undefined, Set<string>>();
  #isClosed = false;

  constructor(tasks: Tasks, sites: Sites, fleet: Pick<Fleet, 'census' | 'courier'>, log: Log) {
    this.#tasks = tasks;
    this.#sites = sites;
    this.#fleet = fleet;
    this.#log = log;
  }

  /** The task as it truly stands now, or as last seen if its machine is away or slow. */
  async refresh(id: string): Promise<Task> {
    await this.refreshAll([this.#tasks.require(id)]);
    return this.#tasks.require(id);
  }

  async refreshAll(tasks: Task[]): Promise<void> {
    const byMachine = Map.groupBy(tasks.filter(isWatched), ({ machine }) => machine?.id);
    const rounds = [...byMachine].map(([machine, own]) => {
      const round = (async () => {
        for (const { id } of own) await this.#refresh(id);
      })();
      if (!machine) return round;
      return withDeadline(limits.remoteLookSeconds * 1000, new AbortController().signal, (late) =>
        Promise.race([round, once(late, 'abort')]),
      );
    });
    await Promise.all(rounds);
  }

  /** Call for each task after a start, and after each change. */
  attend(task: Task): void {
    const { id, gitFolder } = task;
    if (isWatched(task) && !this.#isClosed) {
      if (!this.#watched.has(id))
        this.#watched.set(id, {
          stop: this.#sites.watch(task, `${gitFolder}/logs/HEAD`, () => this.#refreshSoon(task)),
          look: coalesce(() => this.#refreshNow(id)),
        });
      return;
    }
    this.#watched.get(id)?.stop();
    this.#watched.delete(id);
  }

  /** Call when any agent may have done something. */
  review(): void {
    for (const [id, watched] of this.#watched) {
      const task = this.#tasks.require(id);
      const run = this.#runOf(task);
      const signs = `${run?.verdict?.status} ${run?.records?.turn?.ending?.at} ${this.#sites.isAway(task)}`;
      if (signs !== watched.signs) this.#refreshSoon(task);
      watched.signs = signs;
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const { stop } of this.#watched.values()) stop();
    this.#watched.clear();
  }

  #runOf({ pin }: Task) {
    return pin ? this.#fleet.census.runOf(pin) : undefined;
  }

  // One at a time for each machine, so that a start with many finished tasks does not run Git for all at once.
  #refreshSoon({ id, machine }: Task): void {
    const due = this.#due.get(machine?.id) ?? new Set();
    this.#due.set(machine?.id, due);
    if (due.size === 0) setTimeout(() => this.#drain(due), 200).unref();
    due.add(id);
  }

  async #drain(due: Set<string>): Promise<void> {
    for (const id of due) {
      if (this.#isClosed) return;
      due.delete(id);
      await this.#refresh(id).catch((error) =>
        this.#log.warn({ err: error, task_id: id }, 'cannot look at a worktree'),
      );
    }
  }

  // A look that a report gave up on goes on. Unshared, such looks would take all of a machine's room for programs.
  #refresh(id: string): Promise<void> {
    return this.#watched.get(id)?.look() ?? this.#refreshNow(id);
  }

  async #refreshNow(id: string): Promise<void> {
    const task = this.#tasks.require(id);
    if (!isWatched(task) || this.#sites.isAway(task)) return;
    const move = await this.#look(task).catch((error) => {
      if (!isOutage(error)) throw error;
    });
    if (move && !this.#isClosed) this.#tasks.update(id, (now) => (now === task ? move(now) : now));
  }

  async #look(task: Task): Promise<Move | undefined> {
    const what = canDrift(task) && (await this.#findChange(task));
    // The census's view will do, unless it decides whose change this is.
    const agent: Whereabouts = what ? await findAgent(this.#fleet, task) : { run: this.#runOf(task) };
    // What seems to be more work is made sure of, on a fresh look.
    const seemsStirred = findStir(this.#fleet, task, agent) !== undefined;
    const stir = seemsStirred ? findStir(this.#fleet, task, await findAgent(this.#fleet, task)) : undefined;
    if (stir) return stir;
    if (!what && canDrift(task)) return this.#recount(task).catch(() => undefined);
    if (!what || agent.obstacle === 'machine_unreachable' || task.ending?.reason === 'changed') return undefined;
    return (now) => withdraw(now, what, Date.now());
  }

  /** What a task would land shrinks when the work of one that it follows reaches the base. */
  async #recount(given: Task): Promise<Move | undefined> {
    const { commit } = given;
    if (!commit || given.after.length === 0 || given.builtOn?.length === 0) return undefined;
    const task = updateLineage(given, (id) => this.#tasks.find(id));
    const { home } = this.#sites.of(task);
    const history = await traceHistory(home, task, commit);
    if (task === given && history.from === task.changes?.from) return undefined;
    const changes = await describeChanges(home, history, commit);
    return () => ({ ...task, changes });
  }

  async #findChange(task: Task): Promise<string | undefined> {
    const site = this.#sites.of(task);
    if (!(await hasWorktree(site, task))) return 'Its worktree is gone.';
    // A failed probe is not a change.
    const found = await survey(placeOf(site, task)).catch(() => undefined);
    if (found && found.commit !== task.commit) return 'Its branch has moved.';
    return found?.work.length
      ? `These have changed since: ${listPaths(found.work.map(({ path }) => path))}.`
      : undefined;
  }
}
