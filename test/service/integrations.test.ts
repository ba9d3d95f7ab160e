import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Flags } from '../../src/core/flags.ts';
import { Journal } from '../../src/core/journal.ts';
import { Store } from '../../src/core/store.ts';
import { Secrets } from '../../src/settings/secrets.ts';
import { createRepository } from '../../testkit/repository.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { createWorld } from '../../testkit/world.ts';
import { startReceiver } from '../integrations/alerts/support.ts';
import { deliver, issueEvent, SECRET } from '../integrations/inbox/support.ts';

const SOURCE = join(import.meta.dirname, '../../src');
const PACKAGES = /ripgrep|picomatch|generateVAPIDKeys|ProtocolErrorCode/;

/** The functions and classes that some code declares. Names of one word are too common to tell where they are from. */
const declaredIn = (code: string) =>
  [...code.matchAll(/(?:function\*?|class) (\w+[A-Z]\w+)|(\w+[A-Z]\w+)=class\b/g)].map(
    ([, one, other]) => one ?? other,
  );

const sources = globSync('**/*.ts', { cwd: SOURCE }).map((file) => {
  const integration = /^integrations\/(?!shared)(\w+)/.exec(file)?.[1];
  const text = readFileSync(join(SOURCE, file), 'utf8');
  return { integration, names: declaredIn(integration ? String(text.match(/^export .*/gm)) : text) };
});
// The rest of the service has these names too. The first is jsonc-parser's.
const sharedNames = new Set([
  'parseObject',
  ...sources.flatMap(({ integration, names }) => (integration ? [] : names)),
]);

/** A built service that notes each module that Node loads for it. The build keeps names, so they show what is in one. */
async function createWatchedWorld() {
  const [hook, list] = ['hook.cjs', 'loaded'].map((name) => join(scratchFolder(), name));
  writeFileSync(
    hook,
    `if (process.argv.includes('serve')) {
      const fs = require('node:fs');
      fs.writeFileSync(${JSON.stringify(list)}, '');
      require('node:module').registerHooks({ load(url, context, next) {
        if (url.endsWith('.mjs')) fs.appendFileSync(${JSON.stringify(list)}, url + '\\n');
        return next(url, context);
      } });
    }`,
  );
  const world = await createWorld({ env: { NODE_OPTIONS: `--require ${hook}` }, settings: { 'tasks.agent': 'sh' } });
  const readCode = () =>
    readFileSync(list, 'utf8')
      .trim()
      .split('\n')
      .map((url) => readFileSync(new URL(url), 'utf8'))
      .join();
  function listLoaded() {
    const declared = new Set(declaredIn(readCode()));
    const found = sources.filter(({ names }) => names.some((name) => declared.has(name) && !sharedNames.has(name)));
    return [...new Set(found.map(({ integration }) => integration))].sort();
  }
  const repo = createRepository(join(world.sandbox.home, 'shop')).path;
  const call = (name, input = {}) => world.clankie.client.call(name, input);
  return { ...world, readCode, listLoaded, repo, call };
}

test('no integration is loaded until it is used, and at start-up only those with stored work are', async () => {
  const { clankie, herdr, readCode, listLoaded, repo, call } = await createWatchedWorld();
  const { operations } = await call('operations');
  expect(operations.map(({ name }) => name)).toEqual(expect.arrayContaining(['fs.read', 'inbox.list', 'edge.deny']));
  await call('glance');
  expect(listLoaded()).toEqual([]);
  expect(readCode().match(PACKAGES)?.[0]).toBeUndefined();

  await call('receipt.find', { key: 'unused' });
  expect(listLoaded()).toEqual(['edge']);
  new Secrets(clankie.places).write('linear', { secret: SECRET });
  expect(await deliver(clankie, issueEvent('Broken'))).toMatchObject({ status: 200 });
  expect(listLoaded()).toEqual(['edge', 'inbox']);
  const pane = await herdr.addShell({ cwd: repo, label: 'shop' });
  await expect.poll(async () => (await call('roots')).roots).toMatchObject([{ root: repo }]);
  const { session_id } = await call('job.start', { root: repo, command: 'true' });
  expect(listLoaded()).toEqual(['edge', 'inbox', 'workstation']);
  await call('herdr.read', { method: 'pane.list' });
  expect(listLoaded()).toEqual(['edge', 'inbox', 'mcp', 'workstation']);
  expect(readCode()).toMatch(PACKAGES);
  await call('browser.bind', { address: 'claude.ai/abc', workspace: `local/default/${pane.workspace_id}` });

  await clankie.kill();
  await clankie.start();
  // The browser's bridge describes MCP's tools, so it brings part of MCP with it.
  expect(listLoaded()).toEqual(['browser', 'inbox', 'mcp', 'workstation']);
  await expect.poll(() => call('job.read', { session_id })).toMatchObject({ exit_code: 0 });
});

test('the first alert after a webhook is saved is sent, even if the service dies before it has loaded alerts', async () => {
  const [{ clankie, listLoaded, repo, call }, hook] = await Promise.all([createWatchedWorld(), startReceiver()]);
  const listBodies = () => hook.requests.map(({ body }) => String(body));
  await call('pause');
  const { id: cancelled } = await call('task.add', { brief: 'Never', repo });
  await call('task.cancel', { id: cancelled });
  await call('unpause');
  expect(listLoaded()).toEqual([]);

  new Secrets(clankie.places).write('webhook', { url: hook.url });
  const { id } = await call('task.add', { brief: 'Fails at once', repo, after: [cancelled] });
  await expect.poll(listBodies).toEqual([expect.stringContaining(`${id} has failed`)]);
  expect(listLoaded()).toEqual(['alerts']);

  await clankie.json(['stop']);
  const store = new Store(clankie.places.store);
  const journal = new Journal(store);
  journal.append('alert', { about: 'budget', text: 'Missed' });
  new Flags(store).set('alerts_missed_from', String(journal.head()));
  store.close();
  await clankie.start();
  await expect.poll(listBodies).toEqual([expect.any(String), 'Missed']);
});
