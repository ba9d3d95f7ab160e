import { basename } from 'node:path';
import type { Foreground, PaneProcess } from '../herdr/client.ts';
import { SHELL_NAME } from '../herdr/transport.ts';
import type { Host, ProcessIdentity } from '../hosts/host.ts';

/** Finds the agent among a pane's foreground processes. herdr still lists an agent just after it has exited. */
export function findAgentProcess({ leader, processes }: Foreground, kind: string | null): PaneProcess | undefined {
  const ordered = processes.toSorted((one, other) => Number(other.pid === leader) - Number(one.pid === leader));
  return (
    ordered.find((process) => isOfKind(process, kind)) ??
    ordered.find((process) => process.pid === leader && !isBareShell(process))
  );
}

export const isOfKind = ({ name, argv }: PaneProcess, kind: string | null): boolean =>
  [name, ...argv.slice(0, 2)].some((word) => basename(word).toLowerCase().split(/[-_.]/)[0] === kind);

export const isBareShell = ({ name, argv }: PaneProcess): boolean =>
  SHELL_NAME.test(name) && argv.slice(1).every((word) => word.startsWith('-'));

export const isSameProcess = (one: ProcessIdentity, other: ProcessIdentity | undefined): boolean =>
  one.pid === other?.pid && one.birth === other.birth;

export async function identifyProcess(host: Host, pid: number): Promise<ProcessIdentity> {
  return { pid, birth: (await host.process(pid))?.birth ?? null };
}

/** True only on proof. Throws if the host cannot be asked. */
export async function hasExited(host: Host, process: ProcessIdentity): Promise<boolean> {
  return process.birth !== null && !isSameProcess(process, await identifyProcess(host, process.pid));
}
