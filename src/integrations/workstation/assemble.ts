import type { Census } from '../../census/census.ts';
import type { Journal } from '../../core/journal.ts';
import type { Log } from '../../core/log.ts';
import { expandHome, type Places } from '../../core/places.ts';
import type { Store } from '../../core/store.ts';
import { ReadOnlyGit } from '../../git/read-only.ts';
import type { Environment } from '../../hosts/environment.ts';
import type { LoginShell } from '../../hosts/login-shell.ts';
import type { Settings } from '../../settings/schema.ts';
import { readOperations } from './files/read-operations.ts';
import { WriteHistory } from './files/write-history.ts';
import { writeOperations } from './files/write-operations.ts';
import { FileWriter } from './files/writer.ts';
import { DirtyCache } from './git/dirty-cache.ts';
import { gitOperations } from './git/operations.ts';
import { jobEnvironment } from './jobs/environment.ts';
import { Jobs } from './jobs/jobs.ts';
import { jobOperations } from './jobs/operations.ts';
import { JobRecords } from './jobs/records.ts';
import { LayoutCache } from './roots/layout-cache.ts';
import { rootOperations } from './roots/operations.ts';
import { PathPolicy } from './roots/path-policy.ts';
import { followLinks } from './roots/paths.ts';
import { Roots } from './roots/roots.ts';
import { WriteGuard } from './roots/write-guard.ts';

type Parts = {
  places: Places;
  settings: Settings;
  store: Store;
  journal: Journal;
  census: Census;
  shellEnvironment: Environment;
  loginShell: LoginShell;
  taskWorktrees(): string[];
  log: Log;
  signal: AbortSignal;
};

/** Wires files, Git and jobs. */
export function assembleWorkstation(parts: Parts) {
  const { places, settings, store, journal, census, shellEnvironment: env, taskWorktrees, log, signal } = parts;
  const configured = () => settings['workstation.roots'].map((root) => expandHome(root, places.home));
  // Files, Git and jobs are this computer's. An agent elsewhere may have a folder of the same name.
  const station = census.local;
  const layout = new LayoutCache(station, signal);
  // What was done through Clankie shows in the very next answer, without waiting for herdr to announce it.
  journal.onAppend('job.ended', () => layout.invalidate());
  journal.onAppend('receipt.changed', ({ receipt_id }) => {
    // A write moves no pane, and the writer says which projects it touches.
    if (!store.get("SELECT 1 FROM receipts WHERE id = ? AND operation GLOB 'fs.*'", receipt_id)) layout.invalidate();
  });
  const roots = new Roots({ layout, home: followLinks(places.home), configured, taskWorktrees });
  const fence = new PathPolicy(roots, places);
  const gates = new WriteGuard(station, roots, () => settings['workstation.readOnly']);
  const git = new ReadOnlyGit(env);
  const marks = new WriteHistory(store, git);
  const dirtiness = new DirtyCache(git, roots, signal);
  const writer = new FileWriter({ store, journal, gates, marks, dirtiness, log });
  const records = new JobRecords(store, journal);
  const jobs = new Jobs({ folder: places.jobs, records, log, signal });
  const environmentFor = jobEnvironment(env, parts.loginShell, places, log);
  writer.recover();
  jobs.recover();

  return {
    operations: {
      ...rootOperations({ layout, roots, dirtiness, gates }),
      ...readOperations({ fence, git, marks, env }),
      ...writeOperations({ fence, marks, writer }),
      ...gitOperations(fence, git),
      ...jobOperations({ jobs, records, environmentFor, station, roots, fence, gates }),
    },
    prune(before: string): void {
      marks.prune(before);
      jobs.prune(before);
    },
  };
}
