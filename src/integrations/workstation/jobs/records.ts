import * as z from 'zod';
import { jsonColumn } from '../../../core/columns.ts';
import { now } from '../../../core/ids.ts';
import type { Journal } from '../../../core/journal.ts';
import { limits } from '../../../core/limits.ts';
import type { Store } from '../../../core/store.ts';
import type { JobFiles } from '../../../hosts/jobs/folder.ts';
import { jobReportSchemas } from '../../../hosts/jobs/reports.ts';

const jobSchema = z.object({
  id: z.string(),
  caller: z.string(),
  root: z.string(),
  command: z.string(),
  processes: jsonColumn(jobReportSchemas.start).nullable(),
  exit_code: z.int().nullable(),
  signal: z.string().nullable(),
  /** The size of an ended job's output on disk. Null while the job runs, and once the output is removed. */
  kept_bytes: z.number().nullable(),
  started_at: z.string(),
  ended_at: z.string().nullable(),
});

export type Job = z.infer<typeof jobSchema>;

export type JobRecords = ReturnType<typeof createJobRecords>;

/** Jobs' events omit the command, since reading events needs only the `read` grant. */
export function createJobRecords(store: Store, journal: Journal) {
  function find(id: string): Job | undefined {
    return select('id = ?', id)[0];
  }

  function running(): Job[] {
    return select('ended_at IS NULL ORDER BY position DESC');
  }

  function lastEnded(most: number): Job[] {
    return select('ended_at IS NOT NULL ORDER BY ended_at DESC, position DESC LIMIT ?', most);
  }

  function withOutput(): Job[] {
    return select('kept_bytes IS NOT NULL');
  }

  function add({ id, caller, root, command }: Pick<Job, 'id' | 'caller' | 'root' | 'command'>): void {
    store.transaction(() => {
      const sql = 'INSERT INTO jobs (id, caller, root, command, started_at) VALUES (?, ?, ?, ?, ?)';
      store.run(sql, id, caller, root, command, now());
      journal.append('job.started', { session_id: id, root, caller });
    });
  }

  // The keeper's start file has this too, so it need not wait for the disk.
  function noteProcesses(id: string, processes: JobFiles['start']): void {
    store.withoutFsync(() => store.run('UPDATE jobs SET processes = ? WHERE id = ?', JSON.stringify(processes), id));
  }

  function end({ id, root }: Job, ending: JobFiles['end'], keptBytes: number, awaited: boolean): void {
    const { exit_code, signal, at } = ending;
    store.transaction(() => {
      const sql = 'UPDATE jobs SET exit_code = ?, signal = ?, ended_at = ?, kept_bytes = ? WHERE id = ?';
      store.run(sql, exit_code, signal, at, keptBytes, id);
      journal.append('job.ended', { session_id: id, root, exit_code, signal, awaited });
    });
  }

  function noteKeptBytes(id: string, bytes: number): void {
    store.run('UPDATE jobs SET kept_bytes = ? WHERE id = ? AND kept_bytes != ?', bytes, id, bytes);
  }

  /** Calls `remove` for each ended job whose output is past a limit, or from before the time. */
  function releaseOutput(before: string, remove: (id: string) => void): void {
    const surplus = store.column(
      z.string(),
      `SELECT id FROM (
         SELECT id, ended_at, row_number() OVER newest AS count, sum(kept_bytes) OVER newest AS bytes
         FROM jobs WHERE kept_bytes IS NOT NULL WINDOW newest AS (ORDER BY ended_at DESC, position DESC)
       ) WHERE count > ? OR bytes > ? OR ended_at < ?`,
      ...[limits.keptJobs, limits.keptJobMegabytes * 1_000_000, before],
    );
    for (const id of surplus) {
      remove(id);
      store.run('UPDATE jobs SET kept_bytes = NULL WHERE id = ?', id);
    }
    store.run('DELETE FROM jobs WHERE ended_at < ?', before);
  }

  function select(where: string, ...values: (string | number)[]): Job[] {
    return store.rows(jobSchema, `SELECT * FROM jobs WHERE ${where}`, ...values);
  }

  return { find, running, lastEnded, withOutput, add, noteProcesses, end, noteKeptBytes, releaseOutput };
}
