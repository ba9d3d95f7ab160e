import { expect, test } from 'vitest';
import { ClankieError } from '../../../src/core/errors.ts';
import { limits } from '../../../src/core/limits.ts';
import { backoffMs } from '../../../src/integrations/link/connection.ts';
import { Relay, retryWhileServiceDown } from '../../../src/integrations/link/relay.ts';
import { succeeded } from '../../../src/integrations/mcp/result.ts';
import { scratchStore } from '../../../testkit/scratch.ts';

const NEVER = new AbortController().signal;
const FAILURES = {
  absent: new ClankieError('service_not_running', 'Absent.'),
  refused: new ClankieError('service_lost', 'Stopping.', { started: false }),
  cut: new ClankieError('service_lost', 'Cut.'),
  long: new ClankieError('limit_exceeded', 'Too long.'),
  hung: new ClankieError('service_unresponsive', 'Hung.'),
};
const connector = { id: 'conn_1', name: 'app', grants: ['read'] };

/** Fails in each of these ways, and then answers. `ways` is left with what was not reached. */
const failing = (ways) => async () => (ways.length > 0 ? Promise.reject(FAILURES[ways.shift()]) : 'answer');

test('a call is held through absence, refusal and a cut, but not through a hang', async () => {
  expect(await retryWhileServiceDown(failing(['absent', 'refused', 'cut']), 600, NEVER)).toBe('answer');
  expect(await retryWhileServiceDown(failing(['hung']), 600, NEVER)).toMatchObject({
    delivery_state: 'delivery_unknown',
  });
});

test.for([
  ['absent', 'not_delivered'],
  ['refused', 'not_delivered'],
  ['cut', 'delivery_unknown'],
])('past the limit, a call to a service that was %s is %s', async ([way, delivery_state]) => {
  expect(await retryWhileServiceDown(failing([way]), 0, NEVER)).toEqual({
    error: FAILURES[way].toJSON(),
    delivery_state,
  });
});

test('a call that is turned away unread is not delivered, and is not held', async () => {
  expect(await retryWhileServiceDown(failing(['long']), 600, NEVER)).toMatchObject({ delivery_state: 'not_delivered' });
  expect(await retryWhileServiceDown(failing(['cut', 'long']), 600, NEVER)).toMatchObject({
    delivery_state: 'delivery_unknown',
  });
});

test('a call that was once cut stays unknown, and one that is cancelled is not passed on', async () => {
  const cancel = new AbortController();
  const ways = ['cut', 'absent', 'absent'];
  const send = () => failing(ways)().finally(() => ways.length === 1 && cancel.abort());
  expect(await retryWhileServiceDown(send, 600, cancel.signal)).toMatchObject({ delivery_state: 'delivery_unknown' });
  expect(ways).toEqual(['absent']);
});

test('a key is not settled while its call is held, and the late result comes with the receipt', async () => {
  let [isUp, tries, receipt] = [false, 0, null];
  const relay = new Relay({
    async bridge({ input }, { key }) {
      if (input.method === 'clankie.receipt.find') return succeeded({ result: { receipt } });
      if (++tries && !isUp) throw FAILURES.absent;
      receipt = { id: key, delivery_state: 'delivered' };
      return succeeded({ late: true });
    },
  });
  void relay.answer({ kind: 'call', id: '1', connector, tool: 'herdr_exec', input: {}, key: 'k' });
  relay.dropReads();
  const settling = relay.answer({ kind: 'settle', id: '2', connector, key: 'k' });
  await expect.poll(() => tries).toBeGreaterThan(1);
  isUp = true;
  expect(await settling).toEqual({ receipt, result: succeeded({ late: true }) });
  expect(receipt.id).toBe('k');
});

test("the ledger calls a key unused only when no change is being planned with it, and keeps callers' apart", async () => {
  const { ledger } = scratchStore();
  const intent = { caller: 'one', key: 'k', operation: 'op', input: {} };
  const planned = Promise.withResolvers();
  void ledger.once(intent, () => planned.promise.then(() => ledger.commit(intent, () => true)));
  const finding = ledger.findByKey('one', 'k');
  planned.resolve();
  expect(await finding).toMatchObject({ delivery_state: 'delivered' });
  expect(await ledger.findByKey('two', 'k')).toBeUndefined();
});

test('backoff doubles up to its limit, and is jittered over the whole of it', () => {
  expect([0, 1, 2, 2000].map((failures) => backoffMs(failures, 1))).toEqual([
    250,
    500,
    1000,
    limits.linkBackoffSeconds * 1000,
  ]);
  expect([backoffMs(2, 0), backoffMs(2, 0.5)]).toEqual([0, 500]);
});
