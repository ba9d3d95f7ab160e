import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { queryObjects } from 'node:v8';
import { expect, test } from 'vitest';
import { withDeadline } from '../../src/core/waiting.ts';

test('waits that overlap leave no listener on their parent, though garbage is collected meanwhile', async () => {
  const { signal } = new AbortController();
  const work = Promise.withResolvers();
  const waits = [1, 2, 3].map(() => withDeadline(600_000, signal, () => work.promise));
  await setImmediate();
  // It collects the garbage first, and needs no flag.
  queryObjects(AbortController);
  expect(getEventListeners(signal, 'abort')).toHaveLength(3);
  work.resolve();
  await Promise.all(waits);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});
