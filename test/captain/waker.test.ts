import { expect, onTestFinished, test, vi } from 'vitest';
import { Conversations } from '../../src/captain/conversations.ts';
import { Spending } from '../../src/captain/spending.ts';
import { Turns } from '../../src/captain/turns.ts';
import { assembleWakes } from '../../src/captain/wakes/assemble.ts';
import { NO_USAGE } from '../../src/census/tokens.ts';
import { Flags } from '../../src/core/flags.ts';
import { Topic } from '../../src/core/topic.ts';
import { scratchStore } from '../../testkit/scratch.ts';

/** The captain's side of wakes on a real store, with no fleet, no model and a clock that the test moves. */
function setUp() {
  vi.useFakeTimers();
  const running = new AbortController();
  onTestFinished(() => {
    running.abort();
    vi.useRealTimers();
  });
  const { store, journal } = scratchStore();
  const flags = new Flags(store);
  const conversations = new Conversations(store, journal);
  const turns = new Turns(store, journal, conversations);
  const spending = new Spending({ store, journal, flags, dailyTokens: () => 1000 });
  const { wakes, waker, start } = assembleWakes({
    ...{ store, journal, flags, conversations, turns, spending },
    fleet: { activity: new Topic() },
    taskService: { tasks: { changed: new Topic() } },
    log: console,
    advance() {},
    warmUp() {},
  });
  start(running.signal);
  return { turns, spending, wakes, waker };
}

test('wakes share a turn, though an earlier one was dropped because a tool had shown it', async () => {
  const { turns, wakes, waker } = setUp();
  const finish = (agent) => wakes.add('main', agent, { prompt: agent, agent, outcome: 'finished' });
  const { id } = turns.enqueue({ conversation: 'main', text: 'Tell a, and wait.', steer: false, origin: 'owner' });
  finish('a');
  await vi.advanceTimersByTimeAsync(1);
  waker.noteShown(id, { id: 'a', outcome: 'finished' });
  turns.end(id, { reply: 'It has.', usage: null });
  await vi.advanceTimersByTimeAsync(60_000);

  finish('b');
  await vi.advanceTimersByTimeAsync(100);
  finish('c');
  await vi.advanceTimersByTimeAsync(1000);
  expect(turns.listOpen('main').map(({ text }) => text)).toEqual(['b: finished, c: finished']);
});

test("a watched agent's name does not change the totals or the budget", () => {
  const { spending } = setUp();
  const turn = { id: 't', conversation: 'main', origin: 'wake' };
  spending.add(turn, ['captain', 'woken', 'agents'], { ...NO_USAGE, total_tokens: 300 });
  const totals = (days) => [...days.values()].map(({ total_tokens }) => total_tokens);
  expect(['captain', 'woken', 'agents'].map((spender) => totals(spending.daily.list(spender, '')))).toEqual([
    [300],
    [300],
    [],
  ]);
  expect([spending.budget.used, totals(spending.daily.list('for captain', ''))]).toEqual([300, [100]]);
});
