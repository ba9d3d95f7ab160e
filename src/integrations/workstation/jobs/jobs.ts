import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ClankieError, messageOf } from '../../../core/errors.ts';
import { readIfPresent } from '../../../core/files.ts';
import { newId, now } from '../../../core/ids.ts';
import { limits } from '../../../core/limits.ts';
import type { Log } from '../../../core/log.ts';
import { oneLine } from '../../../core/text.ts';
import { Topic } from '../../../core/topic.ts';
import { pollUntil, sleep, withDeadline } from '../../../core/waiting.ts';
import { type JobFiles, jobFilePath, readJobFile } from '../../../hosts/jobs/folder.ts';
import { isAlive, killGroup } from '../../../hosts/jobs/group.ts';
import { type JobSpec, keeperLog, launchJob } from '../../../hosts/jobs/launch.ts';
import { measureOutput } from '../../../hosts/jobs/log.ts';
import { localHost } from '../../../hosts/local.ts';
import type { DetachedProcess } from '../../../hosts/programs.ts';
import { sendSignal } from '../../../hosts/signal.ts';
import type { Job, JobRecords } from './records.ts';

type Parts = { folder: string; records: JobRecords; log: Log; signal: AbortSignal };

const START_MS = 30_000;
const KILL_MS = 15_000;
// The end of a job is heard at once. This finds a keeper that was itself killed.
const CHECK_EVERY_MS = 2000;

/** Starts, follows and kills jobs. Their keepers hold the facts, and this copies them to the store. */
export class Jobs {
  readonly #parts: Parts;
  readonly #changed = new Topic();
  /** The commands whose callers still wait, and so will hear how they end. */
  readonly #awaited = new Set<string>();
  /** Ended jobs, with their keepers' pids. A keeper goes on recording what its job left in the background. */
  readonly #growing = new Map<string, number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Takes up the jobs that an earlier service left. */
  recover(): void {
    for (const { id } of this.#parts.records.running()) void this.#follow(id);
    for (const { id, processes } of this.#parts.records.withOutput()) {
      if (processes) this.#growing.set(id, processes.keeper.pid);
    }
  }

  folderOf(id: string): string {
    return join(this.#parts.folder, id);
  }

  get(id: string): Job {
    const job = this.#parts.records.find(id);
    if (!job) throw new ClankieError('not_found', `There is no job ${oneLine(id, 80)}.`);
    return job;
  }

  requireRoom(): void {
    if (this.#parts.records.running().length < limits.runningJobs) return;
    throw new ClankieError('limit_exceeded', `${limits.runningJobs} jobs are running, which is the limit.`);
  }

  async start(caller: string, order: Omit<JobSpec, 'id'>, isAwaited: boolean): Promise<Job> {
    const id = newId('j');
    this.requireRoom();
    this.#parts.records.add({ id, caller, root: order.cwd, command: order.command });
    if (isAwaited) this.#awaited.add(id);
    const keeper = await launchJob(this.folderOf(id), { ...order, id }).catch((error): DetachedProcess => {
      return { ending: () => messageOf(error) };
    });
    void this.#follow(id, keeper);
    const job = await this.#untilStarted(id);
    if (job.processes) return job;
    // It may have got as far as the command, so nobody is told that it is safe to run again.
    const said = /^\w*Error: (.*)/m.exec(readIfPresent(keeperLog(this.folderOf(id)))?.toString() ?? '')?.[1];
    const why = oneLine(said ?? keeper.ending() ?? 'it has not answered', 300);
    throw new ClankieError('delivery_unknown', `The job did not report its start: ${why}.`, { session_id: id });
  }

  /** The job when it has ended, or as it is at the deadline. */
  wait(id: string, ms: number, signal: AbortSignal): Promise<Job> {
    return this.#until(id, ms, signal, ({ ended_at }) => ended_at).finally(() => this.#awaited.delete(id));
  }

  /** Gives whether anything of the job was left to kill. */
  async kill(id: string): Promise<boolean> {
    const { processes, ended_at } = await this.#untilStarted(id);
    if (!processes || (ended_at && !sendSignal(-processes.leader.pid, 0))) return false;
    const { keeper, leader } = processes;
    // The keeper knows that the group is still the job's. Without it, only a living leader shows that.
    if (await isAlive(keeper)) {
      sendSignal(keeper.pid, 'SIGTERM');
      await pollUntil(async () => !(await isAlive(keeper)), { timeoutMs: KILL_MS });
    } else if (await isAlive(leader)) await killGroup(leader.pid);
    else return false;
    await this.wait(id, KILL_MS, this.#parts.signal);
    return true;
  }

  prune(before = ''): void {
    for (const [id, keeper] of this.#growing) {
      if (!sendSignal(keeper, 0)) this.#growing.delete(id);
      this.#parts.records.noteKeptBytes(id, measureOutput(this.folderOf(id)));
    }
    this.#parts.records.releaseOutput(before, (id) => rmSync(this.folderOf(id), { recursive: true, force: true }));
  }

  #untilStarted(id: string): Promise<Job> {
    return this.#until(id, START_MS, this.#parts.signal, ({ processes, ended_at }) => processes ?? ended_at);
  }

  async #until(id: string, ms: number, signal: AbortSignal, isReached: (job: Job) => unknown): Promise<Job> {
    if (!isReached(this.get(id))) {
      await withDeadline(ms, signal, (scope) => this.#changed.until(scope, () => !!isReached(this.get(id))));
    }
    return this.get(id);
  }

  async #follow(id: string, launched?: DetachedProcess): Promise<void> {
    const { signal, log } = this.#parts;
    const noted = new Topic();
    const notes = (['start', 'end'] as const).map((name) => jobFilePath(this.folderOf(id), name));
    const unwatch = localHost.watch(notes, () => noted.publish());
    const startBy = performance.now() + START_MS;
    const hasFailed = () => launched?.ending() !== undefined || performance.now() > startBy;
    for (let isOver = false; !isOver && !signal.aborted; ) {
      isOver = await withDeadline(CHECK_EVERY_MS, signal, async (scope) => {
        const news = noted.next(scope);
        try {
          if (await this.#look(id, hasFailed)) return true;
          await news;
        } catch (error) {
          if (!signal.aborted) log.error({ err: error, job: id }, 'cannot follow a job');
          await sleep(CHECK_EVERY_MS, scope);
        }
        return false;
      });
    }
    unwatch();
  }

  /** Gives whether the job has ended. One whose processes have gone without a word has no exit code. */
  async #look(id: string, hasFailed: () => boolean): Promise<boolean> {
    const { records } = this.#parts;
    const [job, folder] = [this.get(id), this.folderOf(id)];
    const isOverdue = hasFailed();
    const processes = job.processes ?? readJobFile(folder, 'start');
    if (processes && !job.processes) {
      records.noteProcesses(id, processes);
      this.#changed.publish();
    }
    const isGone = processes ? !(await isAlive(processes.keeper)) && !(await isAlive(processes.leader)) : isOverdue;
    // Read last, because a keeper writes this and then goes.
    const lost: JobFiles['end'] = { exit_code: null, signal: null, at: now() };
    const end = (processes && readJobFile(folder, 'end')) ?? (isGone ? lost : undefined);
    if (!end) return false;
    records.end(job, end, measureOutput(folder), this.#awaited.delete(id));
    if (processes) this.#growing.set(id, processes.keeper.pid);
    this.#changed.publish();
    this.prune();
    return true;
  }
}
