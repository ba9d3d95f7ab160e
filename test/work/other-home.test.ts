import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addClankie } from '../../testkit/clankie.ts';
import { createTaskWorld } from './support.ts';

test("a backup restored into another home keeps a revision, uses that home's worktrees, and harms no work of the first", async () => {
  const world = await createTaskWorld();
  const { clankie, sandbox, repo, plan, call, wait } = world;
  // Its worktree is lost with the old computer, and its branch is not.
  const lost = await world.add('Lost', { setup: 'exit 1' });
  const lostPlace = (await wait(lost)).worktree;
  await call('pause');
  const id = await world.add(plan('queued', 'echo work > work'), { check: 'true' });
  await call('task.revise', { id, text: 'Use the colour green.' });
  const { path: backup } = await clankie.json(['backup']);
  await call('unpause');
  const original = await wait(id);
  await call('task.clean', { id });
  await clankie.json(['stop']);
  renameSync(lostPlace, join(sandbox.root, 'gone'));

  const home = join(sandbox.root, 'new home');
  const other = addClankie(sandbox, { env: { CLANKIE_HOME: home } });
  const dotfiles = join(sandbox.home, 'dotfiles');
  mkdirSync(dotfiles);
  chmodSync(dotfiles, 0o755);
  renameSync(other.places.settings, join(dotfiles, 'clankie.json'));
  symlinkSync(join(dotfiles, 'clankie.json'), other.places.settings);
  await other.json(['restore', backup]);
  expect([statSync(dotfiles).mode & 0o777, lstatSync(other.places.settings).isSymbolicLink()]).toEqual([0o755, true]);

  await other.start();
  await other.client.call('unpause', {});
  await other.client.call('task.edit', { id: lost, setup: 'exit 2' });
  const asked = world.requestsOf('queued').length;
  await other.json(['task', 'resume', id, lost]);
  const [restored, remade] = JSON.parse((await other.run(['task', 'wait', id, lost, '--json'])).stdout).tasks;
  expect([restored.state, remade.setup.exit_code]).toEqual(['verified', 2]);
  expect(world.requestsOf('queued')[asked].lastUserText).toContain('Use the colour green.');
  for (const { worktree } of [restored, remade])
    expect([worktree.startsWith(`${home}/`), existsSync(worktree)]).toEqual([true, true]);
  expect(repo.git('rev-parse', original.branch)).toBe(original.commit);
  expect(readFileSync(join(original.worktree, 'work'), 'utf8')).toBe('work\n');
});
