// A program of its own, one for each job, so that the job's output and exit code do not depend on the service.

import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { now } from '../../core/ids.ts';
import { sleep } from '../../core/waiting.ts';
import { runProgram, startGroup } from '../programs.ts';
import { sendSignal } from '../signal.ts';
import { readJobOrder, writeJobFile } from './folder.ts';
import { identifyProcess, killGroup } from './group.ts';
import { openLog } from './log.ts';
import { followPipe } from './pipe.ts';

const STREAMS = ['stdout', 'stderr'] as const;
const DRAIN_MS = 200;
const LINGER_MS = 250;

/** The bundler gives a file that is only ever imported lazily a file of its own, which Node can run. */
export const keeperPath = import.meta.filename;

if (process.argv[1] === keeperPath) void runJob(process.argv[2] as string).then(() => process.exit());

async function runJob(folder: string): Promise<void> {
  const order = readJobOrder(folder);
  const { output, untilClosed } = await openOutputPipes(folder);
  const { pid, exited } = await startGroup(order.command, { cwd: order.cwd, output });
  for (const fd of output) closeSync(fd);

  // Once the group is empty, its number may be reused.
  let isGroupOurs = true;
  const terminated = new Promise((resolve) => process.on('SIGTERM', resolve));
  const killed = terminated.then(() => (isGroupOurs ? killGroup(pid) : undefined));
  writeJobFile(folder, 'start', { keeper: await identifyProcess(process.pid), leader: await identifyProcess(pid) });

  const exit = await exited;
  const watchGroup = async () => {
    while (sendSignal(-pid, 0)) await sleep(LINGER_MS);
    isGroupOurs = false;
  };
  const [emptied, closed] = [watchGroup(), untilClosed()];
  // Background processes may hold the pipes open for ever. The second sleep reads what a stall delayed.
  await Promise.race([closed, sleep(DRAIN_MS).then(() => sleep(1))]);
  writeJobFile(folder, 'end', { ...exit, at: now() });
  // Outlive the background processes, so that their output is kept and a kill still reaches them.
  await Promise.race([Promise.all([closed, emptied]), killed]);
}

/** Real pipes, because Node's own are sockets, on which `echo >/dev/stderr` fails. */
async function openOutputPipes(folder: string): Promise<{ output: number[]; untilClosed(): Promise<unknown> }> {
  const pathOf = (stream: string) => join(folder, `pipe-${stream}`);
  const env = { PATH: `${process.env.PATH}:/usr/bin` };
  const made = await runProgram('mkfifo', ['-m', '600', ...STREAMS.map(pathOf)], env);
  if (!made.ok) throw new Error(made.problem);
  const appendToBoth = openLog(folder, 'both');
  const pipes = STREAMS.map((stream) => {
    const reading = openSync(pathOf(stream), constants.O_RDONLY | constants.O_NONBLOCK);
    const writing = openSync(pathOf(stream), constants.O_WRONLY);
    rmSync(pathOf(stream));
    const append = openLog(folder, stream);
    const untilClosed = followPipe(reading, (bytes) => {
      append(bytes);
      appendToBoth(bytes);
    });
    return { writing, untilClosed };
  });
  return {
    output: pipes.map(({ writing }) => writing),
    untilClosed: () => Promise.all(pipes.map(({ untilClosed }) => untilClosed())),
  };
}
