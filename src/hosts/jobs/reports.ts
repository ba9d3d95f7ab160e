import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { type JobFiles, jobFilePath } from './folder.ts';

type ReportName = 'start' | 'end';

// These pids are signalled, and a signal to 0 or less would reach other processes.
const identity = z.object({ pid: z.int().positive(), birth: z.string().nullable() });

export const jobReportSchemas: { [Name in ReportName]: z.ZodType<JobFiles[Name]> } = {
  start: z.object({ keeper: identity, leader: identity }),
  end: z.object({ exit_code: z.int().nullable(), signal: z.string().nullable(), at: z.string() }),
};

/** Reads what a job's keeper has written. */
export function readJobReport<Name extends ReportName>(folder: string, name: Name): JobFiles[Name] | undefined {
  try {
    return jobReportSchemas[name].parse(JSON.parse(readFileSync(jobFilePath(folder, name), 'utf8')));
  } catch {
    // The file does not exist yet, or a loss of power emptied it.
    return undefined;
  }
}
