import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_TOKENS } from '../../src/census/tokens.ts';
import { cancel, clean, land, resume, revise } from '../../src/work/tasks/commands.ts';
import { answerOnScreen, readEnding, writePrompt } from '../../src/work/tasks/messages.ts';
import { readDeadline } from '../../src/work/tasks/new-task.ts';
import { dueAt, isGood, newsOf, runClock, statusOf } from '../../src/work/tasks/status.ts';
import { FAILURES, newTask } from '../../src/work/tasks/task.ts';
import { endTurn, followAgent, goTo, judgeCheck, withdraw } from '../../src/work/tasks/transitions.ts';

const fresh = (more) =>
  newTask({
    id: 'task-1',
    brief: 'b',
    branch: 'x',
    check: 'c',
    retries: 1,
    after: [],
    deadlineMs: 1000,
    createdAt: 0,
    ...more,
  });
const turn = (now, more) => ({
  outcome: 'finished',
  answer: null,
  error: null,
  heard: { at: now, sequence: 0 },
  tokens: NO_TOKENS,
  ...more,
});

// Each gives nothing where it cannot happen.
const hearing = (more) => (task, now) => task.step === 'listening' && endTurn(task, turn(now, more), 1000, now);
const checking = (exitCode, isStale) => (task, now) =>
  task.step === 'checking' &&
  judgeCheck({ ...task, commit: `c${now}` }, { exitCode, output: '', commit: isStale ? 'old' : `c${now}` }, now);
const EVENTS = {
  admitted: (task) => task.step === 'waiting' && goTo(task.goal)(task),
  told: (task) =>
    ['preparing', 'telling'].includes(task.step) &&
    goTo('listening', { outbox: [], mayLaunch: false, isBriefed: true })(task),
  done: hearing({ answer: 'TASK: DONE' }),
  asks: hearing({ answer: 'TASK: QUESTION' }),
  quits: hearing({ answer: 'TASK: GIVE UP' }),
  crashes: hearing({ outcome: 'exited', answer: 'TASK: DONE' }),
  limited: hearing({ outcome: 'provider_error', isRateLimit: true }),
  passes: checking(0),
  fails: checking(1),
  isKilled: checking(null),
  passesElsewhere: checking(0, true),
  stirs: (task) => (isGood(task) || task.step === 'asking') && task.step !== 'landing' && followAgent(null)(task),
  drifts: (task, now) => isGood(task) && task.step === 'settled' && withdraw(task, '', now),
  revised: (task) => revise(task, 'more'),
  resume,
  cancel,
  clean,
  land: (task, at) => land(task, { at, isUnattended: false }, true),
};

test('whatever happens, only a passed check on its commit verifies a task, and each ending is news', async () => {
  const reached = new Set();
  const events = fc.array(
    fc.constantFrom(...Object.keys(EVENTS), ...Array(6).fill(['admitted', 'told', 'done', 'passes', 'fails']).flat()),
    { minLength: 80, maxLength: 200 },
  );
  const property = fc.property(events, (names) => {
    let task = fresh();
    for (const [now, name] of names.entries()) {
      const before = task;
      try {
        task = runClock(EVENTS[name](task, now) || task, now);
      } catch (error) {
        expect(error.code).toBe('task_not_ready');
      }
      const { state, reason } = statusOf(task);
      reached.add(reason ?? state);
      const isNew = state !== statusOf(before).state;
      if (state === 'verified' && isNew)
        expect([name, task.checked.commit, task.outbox]).toEqual(['passes', task.commit, []]);
      if (state === 'failed') expect(FAILURES).toContain(reason);
      if (task.step === 'landing') expect(isGood(task)).toBe(true);
      if (isNew && ['verified', 'failed', 'blocked', 'finished'].includes(state))
        expect([null, newsOf(before)]).not.toContain(newsOf(task));
      expect(dueAt(task) !== null).toBe((state === 'working' || state === 'checking') && reason === null);
      expect(task.retriesLeft).toBeGreaterThanOrEqual(0);
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
  expect([...reached]).toEqual(
    expect.arrayContaining(['verified', 'check_failed', 'question', 'rate_limited', 'changed', 'landing', 'exited']),
  );
});

test('the deadline counts neither a wait for an answer nor the time for which the service was down', () => {
  let task = runClock(goTo('listening')(fresh()), 100);
  task = runClock(endTurn(task, turn(400, { answer: 'TASK: QUESTION' }), 0, 9000), 9000);
  expect(dueAt(runClock(revise(task, 'yes'), 50_000))).toBe(50_700);
});

test('the wait after a rate limit doubles up to an hour, and in the end it is a failure', () => {
  const waits = [];
  let task = { ...fresh(), mayLaunch: false };
  while (!task.ending) {
    task = endTurn(task, turn(0, { outcome: 'provider_error', isRateLimit: true }), 300_000, 0);
    if (!task.ending) waits.push(task.rest.until / 60_000);
  }
  expect([waits.slice(0, 6), waits.length, task.ending.reason]).toEqual([
    [5, 10, 20, 40, 60, 60],
    24,
    'provider_error',
  ]);
});

test.for([
  ['Fixed.\n\nTASK: DONE', 'done', 'Fixed.'],
  ['Fixed. **TASK: DONE**\n', 'done', 'Fixed.'],
  ['Which?\n`TASK: question`', 'question', 'Which?'],
  ['**Task:** Give up', 'gave_up', null],
  [
    'I cannot write TASK: DONE yet. Which file?\nTASK: QUESTION',
    'question',
    'I cannot write TASK: DONE yet. Which file?',
  ],
  ['Which?\nTASK: QUESTION\nThen I reply TASK: DONE.', 'question', 'Which?\nThen I reply TASK: DONE.'],
  ['No TASK: QUESTION is needed.\nTASK: DONE', 'done', 'No TASK: QUESTION is needed.'],
  ['TASK: QUESTION\nWhich file?', 'question', 'Which file?'],
  ['The subtask: done. Is that all?', null, 'The subtask: done. Is that all?'],
  [null, null, null],
])('the ending of %j', ([answer, ending, words]) => expect(readEnding(answer)).toEqual({ ending, words }));

test('a screen is read from the echo of the last prompt on, and the prompt itself states no ending', () => {
  const echo = writePrompt(fresh()).replaceAll(' ', '\n│ ');
  expect([readEnding(writePrompt(fresh())).ending, answerOnScreen(`TASK: DONE\n${echo}\nHm.`)]).toEqual([null, 'Hm.']);
});

test('deadlines', () => {
  expect(['90s', '1.5h', '1h30m', '2d'].map(readDeadline)).toEqual([90_000, 5_400_000, 5_400_000, 172_800_000]);
  for (const text of ['', '2', '0s', '-1h', '2 h', '2hours', '31d'])
    expect(() => readDeadline(text), text).toThrow(/deadline/);
});
