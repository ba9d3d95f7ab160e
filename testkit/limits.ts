import { test } from 'vitest';
import { limits } from '../src/core/limits.ts';

type LimitName = keyof typeof limits;

/** How many times a limit is "far above" it, unless that would take too long to make. */
export const FAR = 15;

/**
 * The trial of a stated limit, on both sides. `run` gets the limit's value, and no way to skip.
 * `test/limits.test.ts` fails for a limit that has no trial.
 */
export function tryLimit(name: LimitName, title: string, run: (limit: number) => unknown) {
  test(`${name}: ${title}`, { timeout: 600_000 }, () => run(limits[name]));
}

export const times = <Item>(count: number, make: (at: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));

export const codeOf = (promise: Promise<unknown>): Promise<string> =>
  promise.then(
    () => 'accepted',
    (error) => error.code ?? String(error),
  );
