import { expect, test } from 'vitest';
import * as z from 'zod';
import { OWNER } from '../../src/core/callers.ts';
import { Dispatcher } from '../../src/core/dispatcher.ts';
import { ClankieError } from '../../src/core/errors.ts';
import { change } from '../../src/core/operations.ts';
import { scratchStore } from '../../testkit/scratch.ts';

function setUp(plan, path = undefined) {
  const parts = scratchStore(path);
  const dispatcher = new Dispatcher(parts.ledger);
  const input = z.strictObject({ a: z.int().max(9), b: z.int().optional() });
  dispatcher.add({ act: change({ summary: '', grant: 'shell', input, output: z.unknown(), plan }) });
  const signal = new AbortController().signal;
  const act = (input, key, caller = OWNER) => dispatcher.run('act', input, { caller, key, signal });
  return { ...parts, act };
}

function counting() {
  let runs = 0;
  return () => ({ perform: async () => ({ run: ++runs }) });
}

test('the same key with the same input gives the first result: at once, later and after a restart', async () => {
  const plan = counting();
  const { act, path, store } = setUp(plan);
  const together = await Promise.all([act({ a: 1, b: 2 }, 'k'), act({ b: 2, a: 1 }, 'k'), act({ a: 1, b: 2 }, 'k')]);
  expect(together).toEqual([{ run: 1 }, { run: 1 }, { run: 1 }]);
  store.close();
  expect(await setUp(plan, path).act({ a: 1, b: 2 }, 'k')).toEqual({ run: 1 });
});

test('the same key with other input is refused', async () => {
  const { act } = setUp(counting());
  await act({ a: 1 }, 'k');
  await expect(act({ a: 2 }, 'k')).rejects.toMatchObject({
    code: 'key_reused',
    message: 'The key "k" was already used for a different request.',
  });
});

test("no key, or another caller's, is a new request", async () => {
  const { act } = setUp(counting());
  const other = { id: 'captain', grants: ['shell'] };
  const results = [await act({ a: 1 }), await act({ a: 1 }), await act({ a: 1 }, 'k'), await act({ a: 1 }, 'k', other)];
  expect(results.map(({ run }) => run)).toEqual([1, 2, 3, 4]);
});

test('the intent is on disk before the world is touched, and after a crash it is not repeated', async () => {
  const begun = Promise.withResolvers();
  const { act, path } = setUp(() => ({ perform: () => new Promise(begun.resolve) }));
  void act({ a: 1 }, 'k');
  await begun.promise;
  const next = setUp(counting(), path);
  expect(next.ledger.list(9)).toMatchObject([{ key: 'k', delivery_state: 'delivery_unknown' }]);
  await expect(next.act({ a: 1 }, 'k')).rejects.toMatchObject({ code: 'delivery_unknown' });
});

test.each([
  [new ClankieError('target_not_found', 'No.'), 'not_delivered', 'target_not_found'],
  [new ClankieError('delivery_unknown', 'No reply.'), 'delivery_unknown', 'delivery_unknown'],
  [new TypeError('a bug'), 'delivery_unknown', 'internal'],
])('a failure (%s) is recorded as %s, and is the answer to a retry', async (error, delivery_state, code) => {
  let runs = 0;
  const { act, ledger } = setUp(() => ({ perform: async () => Promise.reject(++runs && error) }));
  await expect(act({ a: 1 }, 'k')).rejects.toMatchObject({ code });
  await expect(act({ a: 1 }, 'k')).rejects.toMatchObject({ code });
  expect([runs, ledger.list(9)]).toMatchObject([1, [{ delivery_state, reason: code }]]);
});

test('a refused change to the store leaves no trace, and its key is still free', async () => {
  const { act, journal, ledger } = setUp(({ a }) => ({
    commit() {
      journal.append('changed', {});
      if (a === 0) throw new ClankieError('invalid_input', 'No.');
      return a;
    },
  }));
  await expect(act({ a: 0 }, 'k')).rejects.toThrow('No.');
  expect([journal.head(), ledger.list(9)]).toEqual([0, []]);
  expect(await act({ a: 1 }, 'k')).toBe(1);
});

test('a missing grant, a misspelt field and a value past its limit are refused before anything runs', async () => {
  const { act, ledger } = setUp(counting());
  await expect(act({ a: 1 }, 'k', { id: 'x', grants: ['read'] })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(act({ a: 1, c: 1 })).rejects.toMatchObject({ code: 'invalid_input', message: 'Unrecognized key: "c".' });
  await expect(act({ a: 10 })).rejects.toMatchObject({ code: 'limit_exceeded' });
  await expect(act({ a: 1 }, '')).rejects.toMatchObject({ code: 'invalid_input' });
  expect(ledger.list(9)).toEqual([]);
});
