import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebClient } from '../../src/client/web-client.ts';
import { Keyboard } from '../../src/panes/keyboard.ts';
import { createRepository } from '../../testkit/repository.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { readPatch } from '../../web/components/patch.ts';
import { groupTasks } from '../../web/components/task-groups.ts';

function stopTheClock() {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
}

test("the owner's typing waits between a prompt's paste and its Enter", async () => {
  stopTheClock();
  const typed = [];
  const run = { pane: { paneId: 'w1:p1', terminalId: 'term_1' } };
  const herdr = {
    findAgent: async () => run.pane,
    foreground: async () => ({ processes: [{ pid: 1 }] }),
    paste: async (_, text) => typed.push(text),
    press: async (_, keys) => typed.push(...keys),
  };
  const [gate, phone] = [new Keyboard(herdr), new Keyboard(herdr)];
  const pasting = gate.type(run, 1, () => ({ paste: 'a prompt' }));
  const typing = phone.typeByHand(run, 1, { keys: ['esc'] });
  await Promise.all([pasting, sleep(120)]);
  await gate.type(run, 1, () => ({ keys: ['enter'] }));
  await typing;
  expect(typed).toEqual(['a prompt', 'enter', 'esc']);
  expect(await phone.typeByHand(run, 2, { keys: ['esc'] })).toEqual({ result: 'declined' });
});

test("Git's patch is read with odd names and lines that look like headers, wherever it is cut", () => {
  const repo = createRepository(scratchFolder(), { 'a b/é.txt': 'one\n-- two\n', old: 'same\n' });
  repo.git('mv', 'old', 'new');
  repo.commit({ 'a b/é.txt': 'one\n++ two\ndiff --git a/x b/x\n', 'x b/y': '\0' });
  const patch = repo.git('diff', 'HEAD~');
  expect(readPatch(patch)).toMatchObject([
    { path: 'a b/é.txt', additions: 2, deletions: 1, lines: [1, 2, 2, 3].map((number) => ({ number })) },
    { path: 'new', lines: expect.arrayContaining([{ kind: 'note', text: 'rename from old' }]) },
    { path: 'x b/y', lines: expect.arrayContaining([{ kind: 'note', text: expect.stringContaining('Binary') }]) },
  ]);
  for (let end = 12; end < patch.length; end++) expect(readPatch(patch.slice(0, end)).length).toBeGreaterThan(0);
});

test('a task is listed once, and one that has failed is not under way', () => {
  const [blocked, verified, checking, failed, landed] = ['blocked', 'verified', 'checking', 'failed', 'landed'].map(
    (state) => ({ id: state, state }),
  );
  expect(groupTasks([failed, checking, verified, blocked], [{ ...failed, state: 'working' }, landed])).toEqual({
    'Needs you': [blocked],
    'Ready to land': [verified],
    'Under way': [checking],
    Ended: [failed, landed],
  });
});

test('a switch of generations is a lost connection, which the page tries again, and no refusal', async () => {
  onTestFinished(() => void vi.unstubAllGlobals());
  const failureAt = (code, status) => {
    vi.stubGlobal('fetch', async () => Response.json({ error: { code, message: 'No.' } }, { status }));
    return new WebClient('', () => 'token').call('fleet', {}).catch((error) => error.code);
  };
  expect(await failureAt('service_switching', 503)).toBe('service_lost');
  expect(await failureAt('forbidden', 403)).toBe('forbidden');
});
