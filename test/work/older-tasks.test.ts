import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { UNLESS_HEAVY } from '../../testkit/heavy.ts';
import { makeToken, pathsOf, shareYard } from './repositories.ts';

test('tasks that 0.1.0 stored are scanned, bring nothing back, and land those that they follow', async ({
  skip,
  onTestFinished,
}) => {
  skip(...UNLESS_HEAVY);
  const { clankie, open, task, wait, refusal } = await shareYard({ onEnd: onTestFinished });
  const repo = open();
  repo.git('config', 'core.logAllRefUpdates', 'false');
  repo.git('reflog', 'expire', '--expire=all', '--all');
  const leaky = await repo.run(`echo ${makeToken()} > token`, '--retries', '0');
  const first = await repo.run('touch a');
  const second = await repo.run('touch b', '--after', first.id);
  repo.commit({ 'prod.env': 'the old secret\n' });
  const later = await repo.run('touch c');
  repo.git('reset', '--hard', 'HEAD~1');

  await clankie.json(['stop']);
  const store = new DatabaseSync(clankie.places.store);
  const fields = ['baseCommits', 'builtOn', 'concerns', 'accepted', 'isIncomplete'].map((name) => `'$.${name}'`);
  store.exec(`UPDATE tasks SET state = 'verified',
    data = json_set(json_remove(data, ${fields}), '$.ending.state', 'verified', '$.ending.reason', NULL)`);
  store.close();
  await clankie.json(['start']);

  expect((await refusal('land', leaky.id)).code).toBe('landing_sent_back');
  expect(await wait(leaky.id)).toMatchObject({ state: 'blocked', reason: 'concerns' });
  expect(pathsOf(await task('show', second.id))).toEqual(['a', 'b']);
  for (const { id } of [second, later]) await task('land', id);
  expect([repo.files(), (await task('show', first.id)).state]).toEqual([['README.md', 'a', 'b', 'c'], 'landed']);
});
