const TICK_MS = 250;

/** Resolves after `ms`, or at once when the signal aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const done = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', done);
      resolve();
    };
    const timer = setTimeout(done, Math.max(ms, 0));
    signal?.addEventListener('abort', done);
  });
}

/** Asks until the answer is truthy. Gives undefined at the deadline. */
export async function pollUntil<T>(
  ask: () => T | Promise<T>,
  { timeoutMs, everyMs = 25 }: { timeoutMs: number; everyMs?: number },
): Promise<Exclude<T, false | null> | undefined> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const answer = await ask();
    if (answer) return answer as Exclude<T, false | null>;
    if (performance.now() >= deadline) return undefined;
    await sleep(everyMs);
  }
}

/** Something that happens again and again, with listeners that leave when their signal aborts. */
export class Topic<T = void> {
  readonly #listeners = new Set<(value: T) => void>();

  publish(value: T): void {
    for (const listener of [...this.#listeners]) listener(value);
  }

  /** Listens until the signal aborts or the listener returns true, then resolves. */
  listen(signal: AbortSignal, listener: (value: T) => unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) return resolve();
      const leave = () => {
        this.#listeners.delete(hear);
        signal.removeEventListener('abort', leave);
        resolve();
      };
      const hear = (value: T) => {
        try {
          if (listener(value) === true) leave();
        } catch (error) {
          reject(error);
          leave();
        }
      };
      this.#listeners.add(hear);
      signal.addEventListener('abort', leave);
    });
  }

  /** Resolves at the next publication, or when the signal aborts. */
  next(signal: AbortSignal): Promise<void> {
    return this.listen(signal, () => true);
  }
}

/**
 * Calls `listener` if `cause` aborts before `until` does. The `signal` option of `addEventListener` is no substitute:
 * after a garbage collection Node forgets to remove all but the newest such listener of a target.
 */
export function onAbortUntil(cause: AbortSignal, until: AbortSignal, listener: () => void): void {
  if (until.aborted) return;
  cause.addEventListener('abort', listener, { once: true });
  until.addEventListener('abort', () => cause.removeEventListener('abort', listener), { once: true });
}

/** Runs `work` with a signal that aborts after `ms` or with its parent, and leaves no timer or listener behind. */
export async function withDeadline<T>(
  ms: number,
  parent: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const scope = new AbortController();
  if (parent.aborted) scope.abort();
  void sleep(ms, scope.signal).then(() => scope.abort());
  onAbortUntil(parent, scope.signal, () => scope.abort());
  try {
    return await work(scope.signal);
  } finally {
    scope.abort();
  }
}

/**
 * Calls `expire` after about `ms` of time in which this process was listening. A plain timer fires after a stall
 * (loading pi, a laptop's sleep) before the answer that came meanwhile is read. Gives the function that cancels it.
 */
export function startPatience(ms: number, expire: () => void): () => void {
  let ticksLeft = Math.ceil(ms / TICK_MS);
  const timer = setInterval(() => {
    if (--ticksLeft > 0) return;
    clearInterval(timer);
    expire();
  }, TICK_MS);
  return () => clearInterval(timer);
}

/** Runs `work` one at a time. Calls that come while it runs share one more run, which starts after they came. */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  const start = () => {
    next = undefined;
    running = work().finally(() => {
      running = undefined;
    });
    return running;
  };
  return () => {
    if (running) next ??= running.then(start, start);
    return next ?? start();
  };
}

/** Runs work one piece at a time for each key, in the order in which it came. A failure holds up nothing. */
export function serialise() {
  const last = new Map<string, Promise<unknown>>();
  return <T>(key: string, work: () => T | Promise<T>): Promise<T> => {
    const own = Promise.allSettled([last.get(key)]).then(work);
    last.set(key, own);
    return own.finally(() => last.get(key) === own && last.delete(key));
  };
}

/** Asks at each publication, and every `everyMs`, until there is an answer. Gives undefined when the signal aborts. */
export async function askUntil<T>(
  ask: () => T | undefined | Promise<T | undefined>,
  { topic, everyMs, signal }: { topic: Pick<Topic<unknown>, 'next'>; everyMs: number; signal: AbortSignal },
): Promise<T | undefined> {
  while (!signal.aborted) {
    const answer = await withDeadline(everyMs, signal, async (scope) => {
      // Listening begins first, so that nothing which happens while it asks is missed.
      const published = topic.next(scope);
      return (await ask()) ?? published.then(() => undefined);
    });
    if (answer !== undefined) return answer;
  }
  return undefined;
}
