import { codeOf, isDiskFull, isOutage, messageOf, toClankieError } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import { sleep } from '../../core/waiting.ts';
import { hasStepToRun, isOverdue } from './status.ts';
import type { StepContext } from './steps/context.ts';
import type { StepHandlers } from './steps/handlers.ts';
import type { Task } from './task.ts';
import type { TaskStore } from './task-store.ts';

// Git's locks, and a herdr that is being replaced, clear in a moment.
const RETRY_PAUSES_MS = [250, 1000, 3000];
const OUTAGE_PAUSE_MS = 2000;

/** Runs each task's steps, one at a time, and dispatches the events that they give. Tasks do not wait for each other. */
export class TaskRunner {
  readonly #tasks: TaskStore;
  readonly #handlers: StepHandlers;
  readonly #log: Log;
  readonly #loops = new Map<string, Promise<void>>();
  readonly #steps = new Map<string, { epoch: number; scope: AbortController }>();
  #isStopping = false;

  constructor(tasks: TaskStore, handlers: StepHandlers, log: Log) {
    this.#tasks = tasks;
    this.#handlers = handlers;
    this.#log = log;
  }

  /** Call for each task after a start, and after each change. */
  sync(task: Task): void {
    const running = this.#steps.get(task.id);
    if (running && running.epoch !== task.epoch) running.scope.abort();
    if (!hasStepToRun(task) || this.#loops.has(task.id) || this.#isStopping) return;
    // The loop starts a moment later, so that it is registered before it can end.
    const loop = Promise.resolve().then(() => this.#runSteps(task.id));
    this.#loops.set(task.id, loop);
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    for (const { scope } of this.#steps.values()) scope.abort();
    await Promise.all(this.#loops.values());
  }

  async #runSteps(id: string): Promise<void> {
    let [failures, isLogged] = [0, false];
    for (let task = this.#tasks.find(id); task && !this.#isStopping; task = this.#tasks.find(id)) {
      const { step, epoch } = task;
      if (step === 'queued' || step === 'ended') break;
      const context = this.#openContext(id, epoch);
      try {
        const event = await this.#handlers[step](context);
        if (event) context.dispatch(event);
        [failures, isLogged] = [0, false];
      } catch (error) {
        if (context.signal.aborted) continue;
        if (!isLogged) this.#log.warn({ err: error, task_id: id, step }, 'a step of a task failed');
        isLogged = true;
        // These errors say nothing about the task, so they use up no try.
        const isTemporary = isOutage(error) || isDiskFull(error) || codeOf(error) === 'ERR_SQLITE_ERROR';
        await sleep(
          giveUpOrPause(context, error, isTemporary ? OUTAGE_PAUSE_MS : RETRY_PAUSES_MS[failures++]),
          context.signal,
        );
      }
    }
    this.#steps.delete(id);
    this.#loops.delete(id);
  }

  #openContext(id: string, epoch: number): StepContext {
    const tasks = this.#tasks;
    const scope = new AbortController();
    const { signal } = scope;
    this.#steps.set(id, { epoch, scope });
    return {
      signal,
      read() {
        signal.throwIfAborted();
        return tasks.require(id);
      },
      dispatch(...events) {
        signal.throwIfAborted();
        return tasks.dispatch(id, ...events);
      },
      find: tasks.find,
      dispatchTo: (other, event) => void (tasks.find(other) && tasks.dispatch(other, event)),
    };
  }
}

/** Ends the task if its tries or its time are used up. Otherwise gives how long to wait before the next try. */
function giveUpOrPause({ read, dispatch }: StepContext, error: unknown, pause: number | undefined): number {
  try {
    if (pause === undefined)
      dispatch({ type: 'step_failed', error: { ...toClankieError(error).toJSON(), message: messageOf(error) } });
    else if (isOverdue(read())) dispatch({ type: 'overdue' });
    else return pause;
    return 0;
  } catch {
    return OUTAGE_PAUSE_MS;
  }
}
