import type { MachineCensus } from '../../../census/machine-census.ts';
import { CALLER_VARIABLE, type Caller } from '../../../core/callers.ts';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import { oneLine } from '../../../core/text.ts';
import { pathWithLogin } from '../../../hosts/runner.ts';
import type { Uses } from '../../shared/context.ts';
import type { WorkstationHandlers } from '../operations.ts';
import type { PathPolicy, ResolvedPath } from '../roots/path-policy.ts';
import type { Roots } from '../roots/roots.ts';
import type { WriteGuard } from '../roots/write-guard.ts';
import type { Jobs } from './jobs.ts';
import { readOutput, readSummary } from './output.ts';
import type { Job, JobRecords } from './records.ts';
import { findCommandFolder } from './workspace.ts';

type Dependencies = Uses<'places' | 'shellEnvironment' | 'loginShell' | 'log'> & {
  jobs: Jobs;
  records: JobRecords;
  census: MachineCensus;
  roots: Roots;
  policy: PathPolicy;
  guard: WriteGuard;
};

type Started = { id: string };

export function jobHandlers(deps: Dependencies): WorkstationHandlers<'exec' | `job.${string}`> {
  const { places, shellEnvironment, loginShell, log, jobs, records, policy, guard } = deps;

  async function environmentFor({ turnId }: Caller) {
    if ((await loginShell.path()).length === 0)
      log.warn({}, "the login shell gave no PATH, so a job gets the service's");
    const PATH = await pathWithLogin(shellEnvironment, places.bin, loginShell);
    // In a job that the captain starts, `clankie` has the captain's grants, as it does in the captain's shell.
    return { ...shellEnvironment, PATH, ...(turnId && { [CALLER_VARIABLE]: turnId }) };
  }

  const planJob = async (
    input: { command: string; confirm_busy: boolean; timeout_ms?: number },
    caller: Caller,
    find: () => Promise<ResolvedPath>,
  ) => {
    guard.requireWritable();
    const command = checkCommand(input.command);
    const target = await find();
    const busy = input.confirm_busy ? undefined : await guard.findBusy([target]);
    if (busy) throw busy;
    jobs.requireRoom();
    const env = await environmentFor(caller);
    const spec = { command, cwd: target.real, env };
    return { perform: async () => ({ id: (await jobs.start(caller.id, spec, input.timeout_ms !== undefined)).id }) };
  };

  return {
    exec: {
      plan: (input, { caller }) => planJob(input, caller, () => findCommandFolder(input, deps)),
      async respond({ id }: Started, { input, signal }) {
        const job = await jobs.wait(id, input.timeout_ms, signal);
        const summary = await readSummary(jobs.folderOf(id), !job.ended_at);
        return { ...stateOf(job), ...summary, effective_cwd: job.root, backend: 'process' };
      },
    },

    'job.start': {
      plan: (input, { caller }) => planJob(input, caller, () => policy.resolveFolder(input.root)),
      respond({ id }: Started) {
        const job = jobs.get(id);
        return { ...stateOf(job), pid: job.processes?.leader.pid ?? null };
      },
    },

    async 'job.read'({ session_id, ...request }) {
      // The state is read first, so a job that is said to have ended has all its output here.
      const job = jobs.get(session_id);
      const page = await readOutput(jobs.folderOf(job.id), request, !job.ended_at);
      return { ...stateOf(job), ...page, expired: job.ended_at !== null && job.kept_bytes === null };
    },

    'job.kill'({ session_id }) {
      const { id } = jobs.get(session_id);
      return { perform: async () => ({ killed: await jobs.kill(id), ...stateOf(jobs.get(id)) }) };
    },

    'job.list': (_, { caller }) => ({
      truncated: records.lastEnded(limits.listedJobs + 1).length > limits.listedJobs,
      jobs: [...records.running(), ...records.lastEnded(limits.listedJobs)].map((job) => ({
        ...stateOf(job),
        root: job.root,
        started_at: job.started_at,
        ended_at: job.ended_at,
        ...(caller.grants.includes('shell') && { command: oneLine(job.command, 200) }),
      })),
    }),
  };
}

function stateOf({ id, ended_at, exit_code, signal }: Job) {
  const phase = !ended_at ? 'running' : exit_code === null && signal === null ? 'lost' : 'exited';
  return { session_id: id, phase, running: !ended_at, exit_code, signal } as const;
}

function checkCommand(command: string): string {
  if (command.includes('\0')) throw new ClankieError('invalid_input', 'The command holds a NUL character.');
  if (Buffer.byteLength(command) <= limits.commandBytes) return command;
  const message = `A command may have ${limits.commandBytes} bytes. Write a script and run that.`;
  throw new ClankieError('limit_exceeded', message);
}
