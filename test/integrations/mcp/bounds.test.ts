import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { OWNER } from '../../../src/core/callers.ts';
import { Dispatcher } from '../../../src/core/dispatcher.ts';
import { journalOperations } from '../../../src/core/journal-operations.ts';
import { change, noInput } from '../../../src/core/operations.ts';
import { runTool } from '../../../src/integrations/mcp/tools.ts';
import { scratchStore } from '../../../testkit/scratch.ts';

function setUp(table) {
  const { ledger, journal } = scratchStore();
  const dispatcher = new Dispatcher(ledger);
  const described = { summary: '', grant: 'read', input: noInput, output: z.unknown() };
  dispatcher.add({ ...journalOperations(journal), ...table(described) });
  const parts = { dispatcher, ledger, stopping: new AbortController().signal };
  async function call(name, params = {}, idempotency_key = undefined) {
    const request = new AbortController();
    const input = { method: `clankie.${name}`, params, idempotency_key };
    const { content } = await runTool(parts, 'herdr_call', input, { caller: OWNER, signal: request.signal });
    request.abort();
    return JSON.parse(content[0].text);
  }
  return { call, journal };
}

test('a change that outlasts the call goes on, and its key waits for it again', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [work, signals] = [Promise.withResolvers(), []];
  const { call } = setUp((described) => ({
    slow: change({ ...described, plan: (_, { signal }) => signals.push(signal) && { perform: () => work.promise } }),
  }));
  const first = call('slow');
  await vi.advanceTimersByTimeAsync(59_000);
  const { pending, idempotency_key, receipt_id } = await first;
  const second = call('slow', {}, idempotency_key);
  work.resolve('finished');
  expect(await second).toMatchObject({ result: 'finished', receipt_id, idempotent_replay: true });
  expect([pending, signals.map(({ aborted }) => aborted)]).toEqual([true, [false]]);
});

test('pages of the journal have no gap, and a cursor that fell off either end says so', async () => {
  const { call, journal } = setUp(() => ({}));
  for (let count = 0; count < 350; count++) journal.append('tick', {});
  const page = async (since) => (await call('events.page', { since })).result;
  expect(await page(10)).toMatchObject({ cursor: 210, more: true, cursor_reset: false, events: { length: 200 } });
  expect(await page(210)).toMatchObject({ cursor: 350, more: false, events: { 0: { cursor: 211 } } });
  journal.prune('', 20);
  for (const since of [10, 351]) expect(await page(since)).toMatchObject({ cursor: 350, cursor_reset: true });
});
