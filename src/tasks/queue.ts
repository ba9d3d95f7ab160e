import { coalesce } from '../core/coalesce.ts';
import type { Drift } from './drift.ts';
import { type Room, schedule, type Verdict } from './schedule.ts';
import type { Task } from './task.ts';
import type { Tasks } from './tasks.ts';
import { fail, goTo } from './transitions.ts';

/** Lets queued tasks start when their turn has come. */
export class Queue {
  readonly #tasks: Tasks;
  readonly #drift: Drift;
  readonly #room: () => Room;

  constructor(tasks: Tasks, drift: Drift, room: () => Room) {
    this.#tasks = tasks;
    this.#drift = drift;
    this.#room = room;
  }

  /** What each queued task waits for, in words. The schedule is worked out once, and only if one is asked about. */
  explain(): (task: Task) => string | null {
    let verdicts: Map<string, Verdict> | undefined;
    return ({ id, step }) => {
      if (step !== 'waiting') return null;
      verdicts ??= this.#judge();
      const verdict = verdicts.get(id);
      return verdict && 'wait' in verdict ? verdict.wait : null;
    };
  }

  readonly advance = coalesce(async () => {
    const going = [...this.#judge()].flatMap(([id, verdict]) => ('go' in verdict ? this.#tasks.require(id) : []));
    // Nothing is built on a result that no longer stands.
    const earlier = new Set(going.flatMap(({ start, after }) => (start ? [] : after)));
    await this.#drift.refreshAll([...earlier].map((id) => this.#tasks.require(id)));
    for (const [id, verdict] of this.#judge()) {
      if ('doomed' in verdict) this.#tasks.update(id, fail('dependency_failed', verdict.doomed));
      else if ('go' in verdict && going.some((task) => task.id === id))
        this.#tasks.update(id, (task) => goTo(task.goal)(task));
    }
  });

  #judge(): Map<string, Verdict> {
    const { followed } = this.#tasks;
    if (!followed.some(({ step }) => step === 'waiting')) return new Map();
    return schedule(followed, (id) => this.#tasks.find(id), this.#room());
  }
}
