import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { modelSettings } from '../../testkit/clankie.ts';
import { installFake } from '../../testkit/herdr/fakes.ts';
import { startModel } from '../../testkit/model.ts';
import { createRepository } from '../../testkit/repository.ts';
import { callingTool, createWorld } from '../../testkit/world.ts';
import { deliver, issueEvent, SECRET } from '../integrations/inbox/support.ts';

const BINDING = { 'herdr.session': 'default', 'herdr.runtime': 'external' };

const { clankie, sandbox, model } = await createWorld({ onEnd: afterAll, start: false, env: { SHOP_API_KEY: 'kept' } });
// As many have it: a link into a repository of dotfiles.
const dotfile = join(sandbox.home, 'clankie.json');
clankie.writeSettings(BINDING);
renameSync(clankie.places.settings, dotfile);
symlinkSync(dotfile, clankie.places.settings);
const { pid, url } = await clankie.start();
const call = (name, input = {}) => clankie.client.call(name, input, { waitMs: 0 });
const editByHand = (settings) => clankie.writeSettings({ ...BINDING, ...modelSettings(model), ...settings });

test("the captain's next turn has a new model, folder and environment", async () => {
  await expect(call('ask', { text: 'Hello' })).rejects.toMatchObject({ code: 'model_missing' });
  const saved = await clankie.json(['model', 'set', 'mock/m', '--base-url', model.url]);
  expect([saved.apply_with, (await call('ask', { text: 'Hello' })).reply]).toEqual([null, 'ok']);

  const other = await startModel(callingTool('bash', { command: 'echo "$PWD [$SHOP_API_KEY]"' }));
  sandbox.onDispose(other.close);
  const second = { 'captain.model': 'mock/second', 'captain.baseUrl': other.url };
  editByHand(second);
  expect((await call('ask', { text: 'Where?' })).reply.trim()).toBe(`${sandbox.home} []`);
  expect(other.requests[0]).toMatchObject({ model: 'second', text: expect.stringContaining('Hello') });

  mkdirSync(join(sandbox.home, 'desk'));
  editByHand({ ...second, 'captain.workingDirectory': '~/desk', 'environment.keep': ['SHOP_API_KEY'] });
  expect((await call('ask', { text: 'Where?' })).reply.trim()).toBe(`${sandbox.home}/desk [kept]`);
});

test('the very next request has new roots, limits, checks and public address', async () => {
  const repo = createRepository(join(sandbox.home, 'shop'));
  installFake(sandbox, 'pi');
  const write = () => call('fs.write', { path: join(repo.path, 'new'), content: 'x' });
  const visit = () =>
    new Promise((resolve) => {
      const options = { method: 'POST', headers: { host: 'clankie.example.test' } };
      request(`${url}/v1/status`, options, (response) => resolve(response.resume().statusCode)).end();
    });
  await call('pause');
  await expect(write()).rejects.toMatchObject({ code: 'outside_managed_roots' });
  expect(await visit()).toBe(403);

  editByHand({
    'workstation.roots': [repo.path],
    'workstation.readOnly': true,
    'captain.dailyTokens': 5,
    'tasks.repositories': { '~/shop': { check: 'make test' } },
    'service.publicUrl': 'https://clankie.example.test',
  });
  expect((await call('task.add', { brief: 'Work', repo: repo.path })).check_command).toBe('make test');
  await expect(write()).rejects.toMatchObject({ code: 'readonly_mode' });
  expect([(await call('usage')).budget.limit, await visit()]).toEqual([5, 401]);

  // A typing mistake takes nothing away.
  writeFileSync(dotfile, '{ "workstation": ');
  expect(await call('roots')).toMatchObject({ read_only: true, roots: [{ root: repo.path }] });
  const { stderr } = await clankie.run(['task', 'add', 'More', '--repo', repo.path]);
  expect(stderr).toContain('This task has the last good settings.');
  editByHand({});
  await call('task.cancel', { id: (await call('task.outstanding')).ids[0] });
  await call('task.cancel', { id: (await call('task.outstanding')).ids[0] });
  await call('unpause');
});

test('an edit applies with no request to bring it about', async () => {
  await clankie.json(['inbox', 'setup'], { input: SECRET });
  editByHand({ 'inbox.wake': true, 'inbox.batchSeconds': 3600 });
  await deliver(clankie, issueEvent('A fault'));
  const before = model.requests.length;
  editByHand({ 'inbox.wake': true, 'inbox.batchSeconds': 1 });
  await expect.poll(() => model.requests.length).toBeGreaterThan(before);
  expect(await call('status')).toMatchObject({ pid, restart_needed: false, changed_settings: [] });
});
