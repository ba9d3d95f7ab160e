import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ProcessIdentity } from '../host.ts';
import type { ProcessExit } from '../programs.ts';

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

/** No schema: each job's keeper would have to load zod, to check what its own build wrote a moment ago. */
export const readJobOrder = (folder: string): JobFiles['order'] =>
  JSON.parse(readFileSync(jobFilePath(folder, 'order'), 'utf8'));
