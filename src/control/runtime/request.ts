import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ClankieError } from '../../core/errors.ts';
import { makePrivateDirectory, readIfPresent } from '../../core/files.ts';
import { runtimeFiles } from '../../core/generation.ts';
import { newId } from '../../core/ids.ts';
import { tryParseJson } from '../../core/json.ts';
import { limits } from '../../core/limits.ts';
import type { Places } from '../../core/places.ts';
import { clipStart, oneLine } from '../../core/text.ts';
import { pollUntil } from '../../core/waiting.ts';
import { childEnvironment, homeVariable } from '../../hosts/environment.ts';
import { nodeCommand } from '../../hosts/node.ts';
import { startDetached } from '../../hosts/programs.ts';
import { installedSupervisor } from '../../hosts/supervisor/index.ts';
import { inOwnScope } from '../../hosts/supervisor/systemd.ts';
import type { GenerationAction, GenerationResult } from './changes.ts';
import { npmSettings } from './stage.ts';
import { type GenerationRequest, type WorkerReport, workerReportSchema } from './worker-messages.ts';

/** Starts a worker and follows its report. If `onNote` returns true, stops following and returns undefined. */
export async function requestChange<A extends GenerationAction>(
  places: Places,
  request: GenerationRequest & { action: A },
  onNote: (note: string) => unknown,
): Promise<GenerationResult<A> | undefined> {
  const { reports } = runtimeFiles(places);
  for (const folder of [places.state, places.runtime, reports]) makePrivateDirectory(folder);
  const file = join(reports, newId('report'));
  const worker = await launchWorker(places, request, file);
  let linesRead = 0;
  let otherOutput = '';
  const readReport = (): WorkerReport | undefined => {
    const ending = worker.ending();
    const lines = (readIfPresent(file)?.toString() ?? '').split('\n').slice(0, -1);
    for (const line of lines.slice(linesRead)) {
      linesRead++;
      const report = tryParseJson(workerReportSchema, line) ?? {};
      if (report.result || report.error || (report.note && onNote(report.note) === true)) return report;
      if (!report.note) otherOutput = clipStart(`${otherOutput} ${line}`, 600);
    }
    if (ending) throw lost(`The process that made the change ended with ${ending}. ${oneLine(otherOutput)}`.trim());
    return undefined;
  };
  try {
    const report = await pollUntil(readReport, { timeoutMs: limits.installSeconds * 2000 });
    if (!report) throw lost('The change has not ended.');
    if (report.error) throw ClankieError.from(report.error);
    return report.result as GenerationResult<A> | undefined;
  } finally {
    rmSync(file, { force: true });
  }
}

async function launchWorker(places: Places, request: GenerationRequest, errorLog: string) {
  const command = nodeCommand((await import('./worker.ts')).workerPath);
  const supervisor = installedSupervisor(places);
  // Started from the captain's shell, the worker would be in the unit's cgroup and die with the service.
  const needsScope = supervisor?.kind === 'systemd' && (await supervisor.isAvailable());
  const argv = needsScope ? inOwnScope('Clankie runtime', command) : command;
  const set = { ...npmSettings(), ...homeVariable(places), CLANKIE_REQUEST: JSON.stringify(request) };
  return startDetached(argv, { env: childEnvironment(process.env, { keep: 'all', set }), cwd: '/', errorLog });
}

const lost = (message: string) =>
  new ClankieError('delivery_unknown', message, { hint: 'Run `clankie runtime list` and `clankie status`.' });
