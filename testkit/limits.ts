import { type TestContext, test } from 'vitest';
import { limits } from '../src/core/limits.ts';

type LimitName = keyof typeof limits;
type Trial = (limit: number, context: TestContext) => unknown;

/** How many times a limit is "far above" it, unless that would take too long to make. */
export const FAR = 15;

/** The trial of a stated limit, on both sides. `run` gets its value. `test/bad-input/limits.test.ts` holds each to one. */
export function tryLimit(name: LimitName, title: string, run: Trial) {
  test(`${name}: ${title}`, { timeout: 600_000 }, (context) => run(limits[name], context));
}

export const trySlowLimit = tryLimit;

export const times = <Item>(count: number, make: (at: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));

export const codeOf = (promise: Promise<unknown>): Promise<string> =>
  promise.then(
    () => 'accepted',
    (error) => error.code ?? String(error),
  );
