import { expect, test } from 'vitest';
import { createKeyedQueue } from '../../src/core/keyed-queue.ts';

test('work for one key goes in order, past a failure, and holds up no other key', async () => {
  const inTurn = createKeyedQueue();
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
