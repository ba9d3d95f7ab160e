import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { queryObjects } from 'node:v8';
import { expect, test } from 'vitest';
import { serialise, withDeadline } from '../../src/core/waiting.ts';

test('work for one key goes in order, past a failure, and holds up no other key', async () => {
  const inTurn = serialise();
  const first = Promise.withResolvers();
  const done = [];
  const failing = inTurn('a', () => first.promise);
  const second = inTurn('a', () => done.push('a'));
  await inTurn('b', () => done.push('b'));
  first.reject(new Error('It failed'));
  await expect(failing).rejects.toThrow('It failed');
  await second;
  expect(done).toEqual(['b', 'a']);
});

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
