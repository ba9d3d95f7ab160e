import * as z from 'zod';
import type { MachineCensus } from '../../../census/machine-census.ts';
import type { Caller } from '../../../core/callers.ts';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import { change, noInput, query } from '../../../core/operations.ts';
import { oneLine } from '../../../core/text.ts';
import type { PathPolicy, ResolvedPath } from '../roots/path-policy.ts';
import type { Roots } from '../roots/roots.ts';
import type { WriteGuard } from '../roots/write-guard.ts';
import { workstationInputs } from '../shapes.ts';
import type { JobEnvironment } from './environment.ts';
import type { Jobs } from './jobs.ts';
import { readOutput, readSummary } from './output.ts';
import type { Job, JobRecords } from './records.ts';
import { findCommandFolder } from './workspace.ts';

type Parts = {
  jobs: Jobs;
  records: JobRecords;
  environmentFor: JobEnvironment;
  station: MachineCensus;
  roots: Roots;
  fence: PathPolicy;
  gates: WriteGuard;
};

type Started = { id: string };

const stateSchema = z.object({
  session_id: z.string(),
  phase: z.enum(['running', 'exited', 'lost']).describe('A lost job went without a word, as at a reboot'),
  running: z.boolean(),
  exit_code: z.int().nullable(),
  signal: z.string().nullable(),
});

export function jobOperations(parts: Parts) {
  const { jobs, records, environmentFor, fence, gates } = parts;

  const planJob = async (
    input: { command: string; confirm_busy: boolean; timeout_ms?: number },
    caller: Caller,
    find: () => Promise<ResolvedPath>,
  ) => {
    gates.requireWritable();
    const command = checkCommand(input.command);
    const spot = await find();
    const busy = input.confirm_busy ? undefined : await gates.findBusy([spot]);
    if (busy) throw busy;
    jobs.requireRoom();
    const env = await environmentFor(caller);
    const order = { command, cwd: spot.real, env };
    return { perform: async () => ({ id: (await jobs.start(caller.id, order, input.timeout_ms !== undefined)).id }) };
  };

  return {
    exec: change({
      summary: 'Run a short command and wait for it. One that outlasts the wait goes on as a job.',
      grant: 'shell',
      input: workstationInputs.exec,
      output: stateSchema.extend({
        output: z.string(),
        truncated: z.boolean(),
        next_offset: z.int(),
        effective_cwd: z.string(),
        backend: z.literal('process'),
      }),
      identify: ({ timeout_ms: _, ...rest }) => rest,
      plan: (input, { caller }) => planJob(input, caller, () => findCommandFolder(input, parts)),
      async respond({ id }: Started, { input, signal }) {
        const job = await jobs.wait(id, input.timeout_ms, signal);
        const summary = await readSummary(jobs.folderOf(id), !job.ended_at);
        return { ...stateOf(job), ...summary, effective_cwd: job.root, backend: 'process' as const };
      },
    }),

    'job.start': change({
      summary: 'Start a long command as a job.',
      grant: 'shell',
      input: workstationInputs['job.start'],
      output: stateSchema.extend({ pid: z.int().nullable() }),
      plan: (input, { caller }) => planJob(input, caller, () => fence.resolveFolder(input.root)),
      respond({ id }: Started) {
        const job = jobs.get(id);
        return { ...stateOf(job), pid: job.processes?.leader.pid ?? null };
      },
    }),

    'job.read': query({
      summary: "Read a job's state and a page of its output, or with `tail` the end of it.",
      grant: 'shell',
      input: workstationInputs['job.read'],
      output: stateSchema.extend({
        text: z.string(),
        offset: z.int(),
        next_offset: z.int(),
        bytes_total: z.int(),
        skipped_bytes: z.int().describe('Output before `offset` that was asked for and is no longer kept'),
        truncated: z.boolean(),
        expired: z.boolean().describe('None of its output is kept any more'),
      }),
      async run({ session_id, ...asked }) {
        // The state is read first, so a job that is said to have ended has all its output here.
        const job = jobs.get(session_id);
        const page = await readOutput(jobs.folderOf(job.id), asked, !job.ended_at);
        return { ...stateOf(job), ...page, expired: job.ended_at !== null && job.kept_bytes === null };
      },
    }),

    'job.kill': change({
      summary: "End a job's whole process group.",
      grant: 'shell',
      input: workstationInputs['job.kill'],
      output: stateSchema.extend({ killed: z.boolean().describe('False if nothing of it was left') }),
      plan({ session_id }) {
        const { id } = jobs.get(session_id);
        return { perform: async () => ({ killed: await jobs.kill(id), ...stateOf(jobs.get(id)) }) };
      },
    }),

    'job.list': query({
      summary: 'List the jobs that run, and the last that ended.',
      grant: 'read',
      input: noInput,
      output: z.object({
        jobs: z.array(
          stateSchema.extend({
            root: z.string(),
            started_at: z.string(),
            ended_at: z.string().nullable(),
            command: z.string().optional().describe('For a caller with `shell`'),
          }),
        ),
        truncated: z.boolean().describe('Older jobs that ended are left out'),
      }),
      run: (_, { caller }) => ({
        truncated: records.lastEnded(limits.listedJobs + 1).length > limits.listedJobs,
        jobs: [...records.running(), ...records.lastEnded(limits.listedJobs)].map((job) => ({
          ...stateOf(job),
          root: job.root,
          started_at: job.started_at,
          ended_at: job.ended_at,
          ...(caller.grants.includes('shell') && { command: oneLine(job.command, 200) }),
        })),
      }),
    }),
  };
}

function stateOf({ id, ended_at, exit_code, signal }: Job): z.infer<typeof stateSchema> {
  const phase = !ended_at ? 'running' : exit_code === null && signal === null ? 'lost' : 'exited';
  return { session_id: id, phase, running: !ended_at, exit_code, signal };
}

function checkCommand(command: string): string {
  if (command.includes('\0')) throw new ClankieError('invalid_input', 'The command holds a NUL character.');
  if (Buffer.byteLength(command) <= limits.commandBytes) return command;
  throw new ClankieError(
    'limit_exceeded',
    `A command may have ${limits.commandBytes} bytes. Write a script and run that.`,
  );
}
