import { withDeadline } from './waiting.ts';

/** A typed event source, for Node and browsers. Each subscription ends when its signal aborts. */
export class Topic<T = void> {
  /** Receives whatever a listener throws. By default that becomes an unhandled rejection; the service logs it. */
  static onListenerError = (error: unknown): void => void Promise.reject(error);

  readonly #listeners = new Set<(value: T) => void>();

  /** Calls every listener, in order. It never throws. */
  publish(value: T): void {
    for (const listener of [...this.#listeners]) listener(value);
  }

  /** Calls `listener` for each value, even after it has thrown. Resolves when the signal aborts. */
  listen(signal: AbortSignal, listener: (value: T) => void): Promise<void> {
    return this.until(signal, (value) => {
      try {
        listener(value);
      } catch (error) {
        Topic.onListenerError(error);
      }
      return false;
    });
  }

  /** Resolves at the first value for which `isDone` holds, or when the signal aborts. Rejects if `isDone` throws. */
  until(signal: AbortSignal, isDone: (value: T) => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) return resolve();
      const unsubscribe = () => {
        this.#listeners.delete(listener);
        signal.removeEventListener('abort', unsubscribe);
        resolve();
      };
      const listener = (value: T) => {
        try {
          if (isDone(value)) unsubscribe();
        } catch (error) {
          reject(error);
          unsubscribe();
        }
      };
      this.#listeners.add(listener);
      signal.addEventListener('abort', unsubscribe);
    });
  }

  /** Resolves at the next value, or when the signal aborts. */
  next(signal: AbortSignal): Promise<void> {
    return this.until(signal, () => true);
  }
}

/** Asks at each publication, and every `everyMs`, until there is an answer. Gives undefined when the signal aborts. */
export async function askUntil<T>(
  ask: () => T | undefined | Promise<T | undefined>,
  { topic, everyMs, signal }: { topic: Pick<Topic<unknown>, 'next'>; everyMs: number; signal: AbortSignal },
): Promise<T | undefined> {
  while (!signal.aborted) {
    const answer = await withDeadline(everyMs, signal, async (scope) => {
      // Subscribe first, so that a publication during `ask` is not missed.
      const published = topic.next(scope);
      return (await ask()) ?? published.then(() => undefined);
    });
    if (answer !== undefined) return answer;
  }
  return undefined;
}
