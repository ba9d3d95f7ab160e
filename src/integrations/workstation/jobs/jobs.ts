import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ClankieError, messageOf } from '../../../core/errors.ts';
import { readIfPresent } from '../../../core/files.ts';
import { newId, now } from '../../../core/ids.ts';
import { limits } from '../../../core/limits.ts';
import { oneLine } from '../../../core/text.ts';
import { askUntil, Topic } from '../../../core/topic.ts';
import { pollUntil, sleep, withDeadline } from '../../../core/waiting.ts';
import { type JobFiles, jobFilePath } from '../../../hosts/jobs/folder.ts';
import { isAlive, killGroup } from '../../../hosts/jobs/group.ts';
import { type JobSpec, keeperLog, launchJob } from '../../../hosts/jobs/launch.ts';
import { measureOutput } from '../../../hosts/jobs/log.ts';
import { readJobReport } from '../../../hosts/jobs/reports.ts';
import { localHost } from '../../../hosts/local.ts';
import type { DetachedProcess } from '../../../hosts/programs.ts';
import { sendSignal } from '../../../hosts/signal.ts';
import type { Uses } from '../../shared/context.ts';
import type { Job, JobRecords } from './records.ts';

const START_MS = 30_000;
const KILL_MS = 15_000;
// A job's end is seen at once. Polling finds a keeper that was itself killed.
const CHECK_EVERY_MS = 2000;

export type Jobs = ReturnType<typeof createJobs>;

/** Each job has a keeper process, which writes its state to files. This copies that state to the store. */
export function createJobs({ places, log, signal: stopping }: Uses<'places' | 'log' | 'signal'>, records: JobRecords) {
  const changed = new Topic();
  /** Jobs whose callers are still waiting for the result. */
  const awaited = new Set<string>();
  /** Ended jobs, with their keepers' pids. A keeper goes on recording what its job left in the background. */
  const growing = new Map<string, number>();

  function recover(): void {
    for (const { id } of records.running()) void follow(id);
    for (const { id, processes } of records.withOutput()) {
      if (processes) growing.set(id, processes.keeper.pid);
    }
  }

  const folderOf = (id: string) => join(places.jobs, id);

  function get(id: string): Job {
    const job = records.find(id);
    if (!job) throw new ClankieError('not_found', `There is no job ${oneLine(id, 80)}.`);
    return job;
  }

  function requireRoom(): void {
    if (records.running().length < limits.runningJobs) return;
    throw new ClankieError('limit_exceeded', `${limits.runningJobs} jobs are running, which is the limit.`);
  }

  async function start(caller: string, spec: Omit<JobSpec, 'id'>, isAwaited: boolean): Promise<Job> {
    const id = newId('j');
    requireRoom();
    records.add({ id, caller, root: spec.cwd, command: spec.command });
    if (isAwaited) awaited.add(id);
    const keeper = await launchJob(folderOf(id), { ...spec, id }).catch(
      (error): DetachedProcess => ({ ending: () => messageOf(error) }),
    );
    void follow(id, keeper);
    const job = await untilStarted(id);
    if (job.processes) return job;
    // The command may have started, so do not say that it is safe to run again.
    const logged = /^\w*Error: (.*)/m.exec(readIfPresent(keeperLog(folderOf(id)))?.toString() ?? '')?.[1];
    const why = oneLine(logged ?? keeper.ending() ?? 'it has not answered', 300);
    throw new ClankieError('delivery_unknown', `The job did not report its start: ${why}.`, { session_id: id });
  }

  /** The job when it has ended, or as it is at the deadline. */
  function wait(id: string, ms: number, signal: AbortSignal): Promise<Job> {
    return until(id, ms, signal, ({ ended_at }) => ended_at).finally(() => awaited.delete(id));
  }

  /** Returns whether anything was left to kill. */
  async function kill(id: string): Promise<boolean> {
    const { processes, ended_at } = await untilStarted(id);
    if (!processes || (ended_at && !sendSignal(-processes.leader.pid, 0))) return false;
    const { keeper, leader } = processes;
    // A living keeper or leader proves that the process group is still the job's.
    if (await isAlive(keeper)) {
      sendSignal(keeper.pid, 'SIGTERM');
      await pollUntil(async () => !(await isAlive(keeper)), { timeoutMs: KILL_MS });
    } else if (await isAlive(leader)) await killGroup(leader.pid);
    else return false;
    await wait(id, KILL_MS, stopping);
    return true;
  }

  function prune(before = ''): void {
    for (const [id, keeper] of growing) {
      if (!sendSignal(keeper, 0)) growing.delete(id);
      records.noteKeptBytes(id, measureOutput(folderOf(id)));
    }
    records.releaseOutput(before, (id) => rmSync(folderOf(id), { recursive: true, force: true }));
  }

  function untilStarted(id: string): Promise<Job> {
    return until(id, START_MS, stopping, ({ processes, ended_at }) => processes ?? ended_at);
  }

  async function until(id: string, ms: number, signal: AbortSignal, isReached: (job: Job) => unknown): Promise<Job> {
    if (!isReached(get(id))) {
      await withDeadline(ms, signal, (scope) => changed.until(scope, () => !!isReached(get(id))));
    }
    return get(id);
  }

  async function follow(id: string, launched?: DetachedProcess): Promise<void> {
    const written = new Topic();
    const files = (['start', 'end'] as const).map((name) => jobFilePath(folderOf(id), name));
    const unwatch = localHost.watch(files, () => written.publish());
    const startBy = performance.now() + START_MS;
    const hasFailed = () => launched?.ending() !== undefined || performance.now() > startBy;
    const hasEnded = () =>
      refresh(id, hasFailed).catch(async (error) => {
        if (!stopping.aborted) log.error({ err: error, job: id }, 'cannot follow a job');
        await sleep(CHECK_EVERY_MS, stopping);
      });
    const schedule = { topic: written, everyMs: CHECK_EVERY_MS, signal: stopping };
    await askUntil(async () => (await hasEnded()) || undefined, schedule);
    unwatch();
  }

  /** Returns whether the job has ended. One whose processes vanished has no exit code. */
  async function refresh(id: string, hasFailed: () => boolean): Promise<boolean> {
    const [job, folder] = [get(id), folderOf(id)];
    const isOverdue = hasFailed();
    const processes = job.processes ?? readJobReport(folder, 'start');
    if (processes && !job.processes) {
      records.noteProcesses(id, processes);
      changed.publish();
    }
    const isGone = processes ? !(await isAlive(processes.keeper)) && !(await isAlive(processes.leader)) : isOverdue;
    // Read the end file last, because a keeper writes it and then exits.
    const lost: JobFiles['end'] = { exit_code: null, signal: null, at: now() };
    const end = (processes && readJobReport(folder, 'end')) ?? (isGone ? lost : undefined);
    if (!end) return false;
    records.end(job, end, measureOutput(folder), awaited.delete(id));
    if (processes) growing.set(id, processes.keeper.pid);
    changed.publish();
    prune();
    return true;
  }

  return { recover, folderOf, get, requireRoom, start, wait, kill, prune };
}
