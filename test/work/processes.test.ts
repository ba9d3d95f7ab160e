import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { localHost } from '../../src/hosts/local.ts';
import { PANE_TAG_VARIABLE } from '../../src/hosts/process-list.ts';
import { localRunner } from '../../src/hosts/runner.ts';
import { sendSignal } from '../../src/hosts/signal.ts';
import { endTaskProcesses, tagOf } from '../../src/work/worktrees/processes.ts';
import { scratchFolder } from '../../testkit/scratch.ts';

test.runIf(process.platform === 'linux')(
  "clean-up spares what may serve others, and another task's processes (needs /proc)",
  async () => {
    const worktree = realpathSync(scratchFolder());
    const task = { worktree };
    const { PATH } = process.env;
    /** The script prints a line when it is as the test wants it. */
    async function start(owner, script, shell = '/bin/sh') {
      const options = {
        cwd: owner.worktree,
        env: { PATH, [PANE_TAG_VARIABLE]: tagOf(owner.worktree) },
        detached: true,
      };
      const child = spawn(shell, ['-c', script], options);
      onTestFinished(() => void (child.signalCode ?? sendSignal(-child.pid, 'SIGKILL')));
      await once(child.stdout, 'data');
      return child.pid;
    }
    symlinkSync('/bin/sh', join(worktree, 'codex'));
    const server = await start(task, 'echo; read line');
    const agentDaemon = await start(task, 'echo; read line', join(worktree, 'codex'));
    const multiplexer = await start(task, '(cd /; echo; sleep 600); read line');
    const neighbour = await start({ worktree: realpathSync(scratchFolder()) }, 'echo; read line');

    const runner = localRunner({ PATH, HOME: worktree }, worktree);
    const survivors = await endTaskProcesses({ runner, git: { folder: worktree } }, 'codex');
    const reported = survivors.map(({ pid }) => pid);
    const fateOf = async (pid) =>
      reported.includes(pid) ? 'reported' : (await localHost.process(pid)) ? 'left' : 'ended';
    const fates = await Promise.all([server, agentDaemon, multiplexer, neighbour].map(fateOf));
    expect(fates).toEqual(['ended', 'reported', 'reported', 'left']);
  },
);
