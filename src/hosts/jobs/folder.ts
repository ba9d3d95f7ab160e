import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ProcessExit } from '../programs.ts';

/** A pid alone is not enough, since pids are reused. */
export type ProcessIdentity = { pid: number; birth: string | null };

/** The files through which the service and a job's keeper talk, since either may outlive the other. */
export type JobFiles = {
  order: { command: string[]; cwd: string };
  start: { keeper: ProcessIdentity; leader: ProcessIdentity };
  end: ProcessExit & { at: string };
};

export const jobFilePath = (folder: string, name: keyof JobFiles): string => join(folder, `${name}.json`);

export function writeJobFile<Name extends keyof JobFiles>(folder: string, name: Name, content: JobFiles[Name]): void {
  const path = jobFilePath(folder, name);
  writeFileSync(`${path}.new`, JSON.stringify(content), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

export function readJobFile<Name extends keyof JobFiles>(folder: string, name: Name): JobFiles[Name] | undefined {
  try {
    return JSON.parse(readFileSync(jobFilePath(folder, name), 'utf8'));
  } catch {
    // The file does not exist yet, or a loss of power emptied it.
    return undefined;
  }
}
