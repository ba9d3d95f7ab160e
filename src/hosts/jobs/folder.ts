import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent } from '../../core/files.ts';
import type { ProcessExit } from '../programs.ts';

/** A process for all time: a pid alone comes round again. */
export type ProcessIdentity = { pid: number; birth: string | null };

/** What the service and a job's keeper tell each other. They are files, since either may outlive the other. */
export type JobFiles = {
  order: { command: string[]; cwd: string };
  start: { keeper: ProcessIdentity; leader: ProcessIdentity };
  end: ProcessExit & { at: string };
};

export const jobFilePath = (folder: string, name: keyof JobFiles): string => join(folder, `${name}.json`);

export function writeJobFile<Name extends keyof JobFiles>(folder: string, name: Name, note: JobFiles[Name]): void {
  const path = jobFilePath(folder, name);
  writeFileSync(`${path}.new`, JSON.stringify(note), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

export function readJobFile<Name extends keyof JobFiles>(folder: string, name: Name): JobFiles[Name] | undefined {
  try {
    return JSON.parse(readIfPresent(jobFilePath(folder, name))?.toString() ?? '');
  } catch {
    // It is not there yet, or a loss of power emptied it.
    return undefined;
  }
}
