import { copyFileSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'plist';
import { expect, test } from 'vitest';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { createRepository } from '../../testkit/repository.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { createWorld } from '../../testkit/world.ts';

const WITH_NODE = join(dirname(LAUNCHER), 'with-node.sh');

/** A Node of its own, laid out as a version manager does. */
function installNode(folder, version) {
  const node = join(folder, 'versions', version, 'bin/node');
  mkdirSync(dirname(node), { recursive: true });
  copyFileSync(process.execPath, node);
  symlinkSync(join(process.execPath, '../../lib'), join(node, '../../lib'));
  return realpathSync(node);
}

const removeNode = (node) => rmSync(join(node, '../..'), { recursive: true });

test('all that starts Clankie still does after the Node that set it up is removed', async () => {
  const { clankie, sandbox } = await createWorld({ herdr: false, start: false });
  const root = createRepository(join(sandbox.home, 'shop')).path;
  clankie.writeSettings({ 'workstation.roots': [root] });
  rmSync(join(sandbox.bin, 'node'));
  const old = installNode(sandbox.root, 'v1.0.0');
  const run = ([file, ...args], options = {}) =>
    execa(file, args, { env: clankie.env, extendEnv: false, cwd: sandbox.home, input: '', ...options });
  const onOld = async (...args) => JSON.parse((await run([old, LAUNCHER, ...args, '--json'])).stdout);
  const [unit, plugin, extension, snippet] = await Promise.all([
    onOld('service', 'print', '--for', 'launchd'),
    onOld('menubar', 'install', '--dir', join(sandbox.home, 'bar')),
    onOld('extension', 'install'),
    onOld('mcp', 'config', 'cursor'),
    onOld('start'),
  ]);
  removeNode(old);
  const fresh = installNode(sandbox.root, 'v2.0.0');

  // The service still runs on the Node that is gone.
  expect(await clankie.client.call('exec', { project_root: root, command: 'echo kept' })).toMatchObject({
    output: 'kept\n',
  });
  expect(JSON.parse((await run([join(clankie.places.bin, 'clankie'), 'status', '--json'])).stdout).running).toBe(true);
  expect((await run([plugin.file])).stdout).toContain('Ask the captain');
  expect((await run([extension.host])).exitCode).toBe(0);
  const { command, args, env } = JSON.parse(snippet.text).mcpServers.clankie;
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'c', version: '1' } };
  const bridge = execa(command, args, { env: { HOME: sandbox.home, ...env }, extendEnv: false, reject: false });
  bridge.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`);
  for await (const line of bridge) {
    expect(JSON.parse(line).result.serverInfo).toBeDefined();
    bridge.stdin.end();
  }

  await clankie.kill();
  const { ProgramArguments, EnvironmentVariables } = parse(unit.text);
  const service = run(ProgramArguments, { env: EnvironmentVariables, reject: false });
  await expect.poll(() => clankie.client.call('status', {}).catch(() => {})).toMatchObject({ pid: service.pid });
  expect((await clankie.client.call('service.access', {})).node).toBe(fresh);
});

test('when Clankie was removed with its Node, the one beside the new Node is run, or the cause is named', async () => {
  const folder = scratchFolder();
  const [gone, fresh] = ['v1', 'v2'].map((version) => join(folder, 'my versions', version));
  mkdirSync(join(fresh, 'bin'), { recursive: true });
  symlinkSync(process.execPath, join(fresh, 'bin/node'));
  const run = (name) =>
    execa('/bin/sh', [WITH_NODE, join(gone, 'bin/node'), join(gone, 'lib/clankie/bin', name), 'a b', '*'], {
      env: { HOME: folder },
      extendEnv: false,
      reject: false,
    });
  writeFileSync(join(fresh, 'bin/clankie'), 'console.log(JSON.stringify(process.argv.slice(2)))');
  expect((await run('clankie.cjs')).stdout).toBe('["a b","*"]');
  expect(await run('other.cjs')).toMatchObject({ exitCode: 127, stderr: expect.stringContaining('other.cjs is gone') });
});

test('the script asks for the same Node as the package does', () => {
  const { engines } = JSON.parse(readFileSync(join(LAUNCHER, '../../package.json'), 'utf8'));
  const [major, minor] = engines.node.match(/\d+/g).map(Number);
  expect(readFileSync(WITH_NODE, 'utf8')).toContain(`< ${major * 1000 + minor} `);
});
