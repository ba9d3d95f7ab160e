import { limits } from '../../core/limits.ts';
import { pollUntil } from '../../core/waiting.ts';
import type { ProcessIdentity } from '../host.ts';
import { localHost } from '../local.ts';
import { sendSignal } from '../signal.ts';

/** Sends SIGTERM to a process group, and SIGKILL if it stays. The caller must know that the group is the job's. */
export async function killGroup(leader: number): Promise<void> {
  sendSignal(-leader, 'SIGTERM');
  // A stopped process would not handle SIGTERM.
  sendSignal(-leader, 'SIGCONT');
  const hasEnded = await pollUntil(() => !sendSignal(-leader, 0), { timeoutMs: limits.killMilliseconds });
  if (!hasEnded) sendSignal(-leader, 'SIGKILL');
}

export const identifyProcess = async (pid: number): Promise<ProcessIdentity> => ({
  pid,
  birth: (await localHost.process(pid))?.birth ?? null,
});

export const isAlive = async ({ pid, birth }: ProcessIdentity): Promise<boolean> =>
  birth !== null && (await identifyProcess(pid)).birth === birth;
