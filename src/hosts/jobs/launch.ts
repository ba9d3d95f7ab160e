import { join } from 'node:path';
import { makePrivateDirectory } from '../../core/files.ts';
import type { Environment } from '../environment.ts';
import { localHost } from '../local.ts';
import { nodeCommand } from '../node.ts';
import { type DetachedProcess, findProgram, startDetached } from '../programs.ts';
import { inOwnScope } from '../supervisor/systemd.ts';
import { writeJobFile } from './folder.ts';

export type JobSpec = { id: string; command: string; cwd: string; env: Environment };

export const keeperLog = (folder: string): string => join(folder, 'keeper.log');

/** Starts a command under a keeper process, which reports in `folder`. Both outlive this process. */
export async function launchJob(folder: string, { id, command, cwd, env }: JobSpec): Promise<DetachedProcess> {
  const { keeperPath } = await import('./keeper.ts');
  makePrivateDirectory(folder);
  // Models write for bash, whatever the owner's own shell is.
  writeJobFile(folder, 'order', { command: [findProgram('bash', env) ?? '/bin/sh', '-c', command], cwd });
  const keeper = [...nodeCommand(keeperPath), folder];
  const argv = (await isUnderSystemd()) ? inOwnScope(`Clankie job ${id}`, keeper) : keeper;
  return startDetached(argv, { env, cwd: '/', errorLog: keeperLog(folder) });
}

// The service has dropped this variable from its environment by now, but was started with it.
async function isUnderSystemd(): Promise<boolean> {
  if (process.platform !== 'linux') return false;
  return (await localHost.process(process.pid, ['CLANKIE_SUPERVISOR']))?.environment.CLANKIE_SUPERVISOR === 'systemd';
}
