// What Linux can show of macOS's behaviour, with each difference imitated. No Mac has run these.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isAlive } from '../../src/hosts/jobs/group.ts';
import { launchJob } from '../../src/hosts/jobs/launch.ts';
import { readJobReport } from '../../src/hosts/jobs/reports.ts';
import { localHost } from '../../src/hosts/local.ts';
import { sendSignal } from '../../src/hosts/signal.ts';
import { remoteHost } from '../../src/hosts/ssh/host.ts';
import { scratchFolder } from '../../testkit/scratch.ts';
import { until } from '../../testkit/until.ts';

test("a job's keeper ends though it is never told that a pipe has closed, and keeps what a late writer wrote", async () => {
  const folder = scratchFolder();
  const likeKqueue = `const { prototype } = require('node:net').Socket;
    const { push } = prototype;
    prototype.push = function (bytes) {
      const isEndOfFifo = bytes === null && require('node:fs').fstatSync(this._handle.fd).isFIFO();
      // A pipe that is still being read would keep the process alive.
      return isEndOfFifo ? !setInterval(() => {}, 1000) : push.call(this, bytes);
    };`;
  writeFileSync(join(folder, 'kqueue.cjs'), likeKqueue);
  const env = { PATH: process.env.PATH, NODE_OPTIONS: `--require ${join(folder, 'kqueue.cjs')}` };
  const command = 'echo early; set -m; (until [ -e go ] || [ ! -e kqueue.cjs ]; do sleep 0.05; done; echo late) &';
  const job = join(folder, 'job');
  await launchJob(job, { id: 'j', command, cwd: folder, env });
  await until('the job to end', () => readJobReport(job, 'end'));
  const { keeper } = readJobReport(job, 'start');
  onTestFinished(async () => void ((await isAlive(keeper)) && sendSignal(keeper.pid, 'SIGKILL')));
  expect(await isAlive(keeper)).toBe(true);
  writeFileSync(join(folder, 'go'), '');
  await expect.poll(() => isAlive(keeper)).toBe(false);
  const log = readdirSync(job).find((name) => name.startsWith('stdout'));
  expect(readFileSync(join(job, log), 'utf8')).toBe('early\nlate\n');
});

/** A host whose scripts run in a shell here, as they would over SSH. */
function reachedAs(system, env) {
  const ask = async (script) => ({ exitCode: 0, output: execFileSync('/bin/sh', ['-c', script], { env }) });
  return remoteHost(() => ({ remote: { system, home: '/Users/nobody' }, route: { target: 'far' }, runScript: ask }));
}

test.runIf(process.platform === 'linux')(
  "a program whose title overwrote its environment is given its parent's (needs /proc)",
  async () => {
    const child = `$0 = "agent"; $| = 1; print $$; <STDIN>`;
    const env = { PATH: '/usr/bin:/bin', HOME: '/home/u', WANTED: 'a b' };
    const parent = spawn('/bin/sh', ['-c', 'perl -e "$0"; true', child], { env });
    onTestFinished(() => void parent.stdin.end());
    const pid = Number(await once(parent.stdout, 'data'));
    expect(readFileSync(`/proc/${pid}/environ`, 'utf8')).not.toContain('WANTED');
    for (const host of [localHost, reachedAs('Linux', env)])
      expect(await host.process(pid, ['WANTED'])).toMatchObject({ home: '/home/u', environment: { WANTED: 'a b' } });
  },
);

test("on macOS, an environment that a title hides from ps is read from the kernel, or else is an ancestor's", async () => {
  const folder = scratchFolder();
  const ps = `#!/bin/sh
    case $5 in
      7|8) echo 'Tue Nov 14 22:13:20 2023     6 pi' ;;
      6) echo 'Tue Nov 14 22:00:00 2023     5 -zsh' ;;
      5) echo 'Tue Nov 14 21:00:00 2023     1 herdr server HOME=/Users/u WANTED=inherited' ;;
    esac`;
  // The kernel's block: argc, the program's path, a title padded with NULs, and the environment. It refuses pid 8.
  const kernel = `package Kernel; $^O = 'darwin';
    *CORE::GLOBAL::syscall = sub {
      return -1 unless $_[0] == 202 && $_[1] eq pack('i3', 1, 49, 7) && $_[2] == 3;
      my $block = pack('i', 2) . "/bin/node\\0\\0pi\\0\\0\\0\\0\\0HOME=/Users/own\\0KEY=secret\\0WANTED=a b=c\\0";
      substr($_[3], 0, length $block) = $block;
      $_[4] = pack('Q', length $block);
      0;
    }; 1;`;
  writeFileSync(join(folder, 'ps'), ps, { mode: 0o755 });
  writeFileSync(join(folder, 'Kernel.pm'), kernel);
  const mac = reachedAs('Darwin', { PATH: folder, PERL5OPT: `-I${folder} -MKernel` });
  const start = { startedAt: 1_700_000_000_000, birth: '1700000000000' };
  expect(await mac.process(7, ['WANTED'])).toEqual({ ...start, home: '/Users/own', environment: { WANTED: 'a b=c' } });
  expect(await mac.process(8, ['WANTED'])).toEqual({
    ...start,
    home: '/Users/u',
    environment: { WANTED: 'inherited' },
  });
  expect(await mac.process(9, ['WANTED'])).toBeUndefined();
});
