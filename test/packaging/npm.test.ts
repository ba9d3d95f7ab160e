import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isHeavy } from '../../testkit/heavy.ts';
import { createBareWorld, expectToWork, ROOT } from './installs.ts';

const INSTALL_MS = 900_000;
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'ck')));
const repository = join(scratch, 'repository');
let packed = null;
let isOnline = false;

// This process's environment is passed on, since it may be what tells npm how to reach its registry.
const npm = (args, env = {}) => execa('npm', args, { cwd: scratch, env, timeout: INSTALL_MS });

beforeAll(async () => {
  await commitWorkingTree();
  [packed] = Object.values(JSON.parse((await npm(['pack', repository, '--json'])).stdout));
  const ping = npm(['ping', '--fetch-retries=0', '--fetch-timeout=20000']);
  isOnline = await ping.then(Boolean, () => false);
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test('the package holds the product, and no test, stand-in, demo or benchmark', () => {
  const paths = packed.files.map(({ path }) => path);
  const needed = ['bin/clankie.cjs', 'src/cli/main.ts', 'launchd/clankie.plist', 'systemd/clankie.service'];
  expect(paths).toEqual(expect.arrayContaining(needed));
  expect(paths.filter((path) => /^(test|demo|bench|scripts|dist|\.ci)\/|stand-in.*\.ts|\.test\./.test(path))).toEqual(
    [],
  );
});

test.for([
  ['a packed tarball', () => `./${packed.filename}`],
  ['a Git URL', () => `git+file://${repository}`],
])('`npm install -g` from %s gives a clankie that works', { timeout: INSTALL_MS }, async ([name, source], { skip }) => {
  skip(name === 'a Git URL' && !isHeavy, 'It repeats the install of the tarball: set CLANKIE_TEST_HEAVY=1');
  skip(!isOnline, "npm's registry cannot be reached, and an install needs it");
  const prefix = mkdtempSync(join(scratch, 'prefix'));
  await npm(['install', '-g', source()], { npm_config_prefix: prefix, npm_config_prefer_offline: 'true' });

  const folder = join(prefix, 'lib/node_modules/clankie');
  expect(realpathSync(folder)).toBe(folder);
  await expectToWork(await createBareWorld(), [join(prefix, 'bin/clankie')], folder);
});

async function commitWorkingTree() {
  const listed = await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const name of listed.stdout.split('\0').filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, name), join(repository, name));
  }
  // Under a Git hook, inherited variables would aim these commands at the checkout.
  const git = execa({ cwd: repository, extendEnv: false, env: { PATH: process.env.PATH, HOME: scratch } });
  await git`git init --quiet`;
  await git`git add .`;
  await git`git -c user.name=Test -c user.email=test@example.com commit --quiet -m Snapshot`;
}
