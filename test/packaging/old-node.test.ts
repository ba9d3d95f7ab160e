import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readPid } from '../../src/control/status.ts';
import { LAUNCHER } from '../../testkit/clankie.ts';
import { quote } from '../../testkit/quote.ts';
import { until } from '../../testkit/until.ts';
import { createWorld } from '../../testkit/world.ts';
import { copyInstall, createBareWorld, expectToWork, listIfPresent, runAs, VERSION } from './installs.ts';
import { installOldNode, oldNode, unhideableNode } from './old-node.ts';

const TOO_OLD = `Clankie needs Node 22.19 or later, and this is Node ${oldNode.version}.`;
const MAKE_PREFIX = `mkdir -p "$prefix/bin" && ln -s ${quote(process.execPath)} "$prefix/bin/node"`;

async function onOldNode() {
  const { sandbox, clankie } = await createWorld({ start: false, herdr: false });
  const PATH = installOldNode(sandbox);
  const run = (...args) => runAs(sandbox, [LAUNCHER], args, { PATH });
  return { sandbox, clankie, PATH, run, cache: join(sandbox.home, '.cache/clankie') };
}

function installWithNvm({ home }) {
  const folder = join(home, '.nvm/versions/node/v24.0.0/bin');
  mkdirSync(folder, { recursive: true });
  symlinkSync(process.execPath, join(folder, 'node'));
}

/** A micromamba whose `create` runs `body`. Returns a function that lists the arguments of each `create`. */
function installMicromamba(folder, body) {
  const log = join(folder, 'creates');
  const script = `#!/bin/sh
[ "$1" = create ] || exit 0
PATH=/usr/bin:/bin
echo "$*" >>${quote(log)}
until [ "$1" = --prefix ]; do shift; done
prefix=$2
${body}
`;
  writeFileSync(join(folder, 'micromamba'), script, { mode: 0o755 });
  return () => readFileSync(log, 'utf8').trim().split('\n');
}

describe(`on ${oldNode.kind} Node ${oldNode.version}`, () => {
  test('a fresh install finds a newer Node, and works', async () => {
    const world = await createBareWorld();
    const { folder, launcher } = copyInstall(world.sandbox.root);
    installWithNvm(world.sandbox);
    await expectToWork(world, [launcher], folder, { PATH: installOldNode(world.sandbox) });
  });

  test("a command's exit code is passed on", async () => {
    const { sandbox, run } = await onOldNode();
    installWithNvm(sandbox);
    expect(await run('no-such-command')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no command') });
  });

  test.for([
    ['SIGTERM', { exitCode: 0 }],
    ['SIGKILL', { signal: 'SIGKILL' }],
  ])('%s to the wrapper stops the service in good order', async ([signal, ending]) => {
    const { sandbox, clankie, run } = await onOldNode();
    installWithNvm(sandbox);
    const wrapper = run('serve');
    await until('the service', () => clankie.client.call('status', {}).catch(() => false));
    expect(readPid(clankie.places)).not.toBe(wrapper.pid);

    wrapper.kill(signal);
    await until('the service to remove its pid file', () => !existsSync(clankie.places.pid));
    expect(await wrapper).toMatchObject(ending);
  });

  describe('with no newer one', () => {
    const needsToHide = ({ skip }) => skip(Boolean(unhideableNode), `${unhideableNode?.path} is always found`);

    test('the error says what is needed', async (context) => {
      needsToHide(context);
      const { run } = await onOldNode();
      const hint = 'Install a current Node from https://nodejs.org, or install micromamba and Clankie will fetch one.';
      expect(await run('start')).toMatchObject({ exitCode: 1, stdout: '', stderr: `${TOO_OLD}\n${hint}` });
      const { stdout } = await run('start', '--json');
      expect(JSON.parse(stdout)).toEqual({ error: { code: 'node_too_old', message: TOO_OLD, hint } });
    });

    test('one is fetched from conda-forge, once', async (context) => {
      needsToHide(context);
      const { PATH, run } = await onOldNode();
      const creates = installMicromamba(PATH, `echo Linking; ${MAKE_PREFIX}`);
      expect(await run('version')).toMatchObject({ stdout: VERSION, stderr: expect.stringContaining('Fetching Node') });
      expect(await run('version')).toMatchObject({ stdout: VERSION, stderr: '' });
      expect(creates()).toEqual([expect.stringMatching(/--override-channels -c conda-forge nodejs=24$/)]);
    });

    test('a fetch that is overtaken by another is thrown away', async (context) => {
      needsToHide(context);
      const { PATH, run, cache } = await onOldNode();
      const gate = join(PATH, 'gate');
      const holdFirst = `if mkdir ${quote(gate)}; then while [ -d ${quote(gate)} ] && [ ! -e ${quote(cache)}/node ]; do sleep 0.1; done; fi`;
      installMicromamba(PATH, `${holdFirst}\n${MAKE_PREFIX}`);
      const slow = run('version');
      await until('the first fetch to begin', () => existsSync(gate));
      expect([(await run('version')).stdout, (await slow).stdout]).toEqual([VERSION, VERSION]);
      expect(listIfPresent(cache).filter((name) => name.startsWith('node-'))).toHaveLength(1);
    });

    test.for([
      ['fails', 'mkdir -p "$prefix"; exit 3', 'micromamba ended with exit code 3.'],
      [
        'gives a broken Node',
        'mkdir -p "$prefix/bin"; : >"$prefix/bin/node"',
        'the Node from micromamba does not run here.',
      ],
    ])('a fetch that %s is reported, and leaves nothing', async ([, body, why], context) => {
      needsToHide(context);
      const { PATH, run, cache } = await onOldNode();
      installMicromamba(PATH, body);
      const { exitCode, stdout } = await run('start', '--json');
      expect(exitCode).toBe(1);
      const message = `${TOO_OLD} Fetching a newer one failed: ${why}`;
      expect(JSON.parse(stdout).error).toMatchObject({ code: 'node_too_old', message });
      expect(listIfPresent(cache).filter((name) => name.startsWith('node'))).toEqual([]);
    });
  });
});
