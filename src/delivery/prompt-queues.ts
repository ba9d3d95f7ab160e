import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Store } from '../core/store.ts';
import { type AgentIdentity, isInFlight, isSameRun, newPrompt, type Prompt, type PromptRequest } from './prompt.ts';
import { PromptQueue, type PromptQueueDependencies } from './prompt-queue.ts';
import type { PromptSubscriber } from './prompt-store.ts';
import { abandon } from './transitions.ts';

/** Every prompt for every agent goes through here. Each process has a lane of its own, so none waits for another. */
export class PromptQueues {
  readonly #lanes = new Map<PromptQueue, { pin: AgentIdentity; done: Promise<void> }>();
  readonly #parts: PromptQueueDependencies;
  readonly #store: Store;
  readonly #raiseAfterMs: () => number;
  readonly #stopping = new AbortController();

  constructor(store: Store, raiseAfterMs: () => number, parts: Omit<PromptQueueDependencies, 'hasTwin'>) {
    this.#store = store;
    this.#raiseAfterMs = raiseAfterMs;
    this.#parts = { ...parts, hasTwin: (prompt) => this.#hasTwin(prompt) };
  }

  /** After a crash or a restart, every open prompt goes on from its stored phase. */
  recover(): void {
    for (const prompt of this.#parts.prompts.listOpen()) this.#dispatch(prompt);
  }

  /** Call inside the transaction that opens the receipt. */
  enqueue(request: Omit<PromptRequest, 'queuedAt' | 'raiseAt'>, listener?: PromptSubscriber): void {
    const waiting = this.#laneOf(request.pin)?.prompts.filter(({ phase }) => phase === 'queued').length ?? 0;
    if (waiting >= limits.queuedPrompts) {
      throw new ClankieError(
        'limit_exceeded',
        `${limits.queuedPrompts} prompts are waiting for ${request.pin.ref} already.`,
      );
    }
    const queuedAt = Date.now();
    const prompt = newPrompt({ ...request, queuedAt, raiseAt: queuedAt + this.#raiseAfterMs() });
    this.#parts.prompts.add(prompt, listener);
    this.#store.afterCommit(() => this.#dispatch(prompt));
  }

  cancel(id: string): void {
    if (this.#parts.prompts.require(id).sending) {
      throw new ClankieError('too_late', `Prompt ${id} has been typed already.`, {
        hint: 'Run `clankie interrupt` to stop its turn.',
      });
    }
    this.amend(id, (open) => abandon(open, 'interrupted', 'cancelled', Date.now()));
  }

  amend(id: string, change: (prompt: Prompt) => Prompt): void {
    for (const lane of this.#lanes.keys()) if (lane.prompts.some((prompt) => prompt.id === id)) lane.amend(id, change);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([...this.#lanes.values()].map(({ done }) => done));
  }

  #laneOf(pin: AgentIdentity): PromptQueue | undefined {
    return [...this.#lanes].find(([, each]) => isSameRun(pin, each.pin))?.[0];
  }

  #dispatch(prompt: Prompt): void {
    const running = this.#laneOf(prompt.pin);
    const lane = running ?? new PromptQueue(this.#parts);
    lane.add(prompt);
    if (running) return;
    const done = Promise.resolve().then(() => lane.drive(this.#stopping.signal, () => this.#lanes.delete(lane)));
    this.#lanes.set(lane, { pin: prompt.pin, done });
  }

  #hasTwin(prompt: Prompt): boolean {
    const { census } = this.#parts;
    const own = census.runOf(prompt.pin);
    if (!own?.kind || own.records?.source) return false;
    const isTwin = (other: Prompt) =>
      isInFlight(other) &&
      other.pin.machine === prompt.pin.machine &&
      other.text === prompt.text &&
      census.runOf(other.pin)?.process?.cwd === own.process?.cwd;
    return [...this.#lanes.keys()].some((lane) => lane.prompts.some(isTwin));
  }
}
