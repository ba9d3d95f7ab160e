import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { whyUnavailable } from '../support/agents/setup.ts';
import { attachClient } from '../support/herdr/attach.ts';
import { inFolder } from '../support/repository.ts';
import { createYard, installAgent } from './support.ts';

const PROFILE = `PS1='\\[\\e[32m\\]\\u@\\h\\[\\e[0m\\] \\w\\n❯ '
if [ -t 0 ]; then read -n 1 -p 'Would you like to update? [Y/n] '; fi
cd ~/'my repo'
`;

/** A client in a colour terminal, a profile that asks and changes folder, and herdr's integration for the agent. */
async function createOwnersSetup(kind, moreArgs = []) {
  const yard = await createYard({
    settings(world) {
      const args = installAgent(world, kind).filter((arg) => arg !== '--no-daemon');
      return { 'tasks.agentArgs': { [kind]: [...args, ...moreArgs] } };
    },
  });
  const { sandbox, clankie, repo } = yard;
  const home = inFolder(sandbox.home);
  if (kind === 'codex')
    home.write({ '.codex/config.toml': home.read('.codex/config.toml').replace(/^daemon_auto_start.*\n/m, '') });
  await sandbox.runHerdr(['integration', 'install', kind], { reject: true });
  await attachClient(yard.herdr);
  for (const file of ['.bashrc', '.bash_profile']) appendFileSync(join(sandbox.home, file), PROFILE);
  repo.write({ 'draft.txt': 'Not ready.\n' });
  await clankie.json(['repo', 'set', repo.path, '--trust', 'true', '--agent', kind]);
  return yard;
}

/** Answers as an owner would who trusts herdr's hooks and approves each command. */
async function approveUntilEnded(yard, ids) {
  const look = async () => {
    for (const { id, choices } of await yard.decisions()) {
      const choice = choices.find(({ label }) => /^(Trust all|Yes|ok)/.test(label));
      if (choice) await yard.call('answer', { id, choice: choice.id }).catch(() => {});
    }
    const tasks = await Promise.all(ids.map(yard.show));
    return tasks.every(({ state }) => /verified|finished|failed/.test(state));
  };
  await expect.poll(look, { timeout: 300_000, interval: 300 }).toBe(true);
}

test.for(['pi', 'claude', 'codex', 'opencode'])(
  '%s: two tasks at once go from `task add` to `landed`, with a client attached and an ordinary profile',
  { timeout: 400_000 },
  async (kind, { skip }) => {
    skip(whyUnavailable(kind) !== undefined, whyUnavailable(kind));
    const yard = await createOwnersSetup(kind);
    const { clankie, repo, plan } = yard;
    const add = async (name) => {
      // The first try fails its check, so that each agent takes a second prompt while the other is at work.
      const brief = plan(name, `echo half > ${name}`, `echo whole > ${name}`);
      return (await clankie.json(['task', 'add', brief, '--check', `grep whole ${name}`], { cwd: repo.path })).id;
    };
    const ids = [await add('one'), await add('two')];
    await approveUntilEnded(yard, ids);
    for (const id of ids) {
      const task = await yard.show(id);
      expect(task, `${task.detail}\n${task.screen}`).toMatchObject({ state: 'verified' });
      expect(await clankie.json(['task', 'land', id])).toMatchObject({ state: 'landed' });
    }
    expect([yard.promptsOf('one').length, yard.promptsOf('two').length]).toEqual([2, 2]);
    expect(repo.git('ls-tree', '--name-only', 'main').split('\n')).toEqual(['README.md', 'one', 'two']);
    expect(repo.git('status', '--porcelain')).toBe('?? draft.txt');
  },
);

test.for([
  ['claude', '--ax-screen-reader'],
  ['opencode', '--mini'],
])('%s %s, which looks like another program, takes a task', { timeout: 400_000 }, async ([kind, option], { skip }) => {
  skip(whyUnavailable(kind) !== undefined, whyUnavailable(kind));
  const yard = await createOwnersSetup(kind, [option]);
  if (kind === 'claude') {
    // Its question of trust cannot be read in this mode.
    const home = inFolder(yard.sandbox.home);
    const projects = { [yard.repo.path]: { hasTrustDialogAccepted: true } };
    home.write({ '.claude.json': JSON.stringify({ ...JSON.parse(home.read('.claude.json')), projects }) });
  }
  const id = await yard.add(yard.plan('plain', 'touch a', 'touch b'), { check: 'test -e b' });
  await expect
    .poll(async () => (await yard.show(id)).state, { timeout: 100_000 })
    .toMatch(/verified|failed/)
    .catch(async (e) => {
      console.log(await yard.herdr.read(await yard.paneOf(id)));
      throw e;
    });
  const task = await yard.show(id);
  expect(task, `${task.detail}\n${task.screen}`).toMatchObject({ state: 'verified' });
});
