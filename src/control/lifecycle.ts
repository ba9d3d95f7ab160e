import { rmSync } from 'node:fs';
import { Client } from '../client/client.ts';
import type { ServiceStatus } from '../client/types.ts';
import { CALLER_VARIABLE } from '../core/callers.ts';
import { ClankieError, EXIT_REFUSED, toClankieError } from '../core/errors.ts';
import { makePrivateDirectory, readIfPresent } from '../core/files.ts';
import { limits } from '../core/limits.ts';
import { isLocked } from '../core/lock.ts';
import type { Places } from '../core/places.ts';
import { clearRefusal, readRefusal } from '../core/startup-refusal.ts';
import { clipStart, oneLine } from '../core/text.ts';
import { pollUntil } from '../core/waiting.ts';
import { planBinding } from '../herdr/binding.ts';
import { HerdrCli } from '../herdr/cli.ts';
import { launchService } from '../hosts/launch.ts';
import { localHost } from '../hosts/local.ts';
import type { DetachedProcess } from '../hosts/programs.ts';
import { sendSignal } from '../hosts/signal.ts';
import { installedSupervisor } from '../hosts/supervisor/index.ts';
import type { Supervisor } from '../hosts/supervisor/unit.ts';
import { readSettings } from '../settings/read.ts';
import { askStatus, readPid } from './status.ts';

export type Warn = (message: string) => void;

/** Returns when the service answers. A refused start-up throws its reason, with exit code 78. */
export async function startService(places: Places, warn: Warn): Promise<{ status: ServiceStatus; started: boolean }> {
  const running = await askStatus(places);
  if (running) return { status: running, started: false };

  const since = Date.now();
  const supervisor = await findSupervisor(places, warn);
  let child: DetachedProcess | undefined;
  let isAsked = false;
  async function askOrLaunch() {
    const ending = child?.ending();
    const answer = await askStatus(places);
    if (answer) return answer;
    // The lock's holder is starting or stopping, so wait for it.
    if (isLocked(places.lock)) return undefined;
    const refusal = readRefusal(places);
    if (refusal && refusal.at >= since) throw ClankieError.from(refusal.error).asRefusal();
    // A terminal that closes during the launch sends SIGHUP before the service has its own session.
    const isWorthAnotherTry = ending === 'signal SIGHUP' || ending === `exit code ${EXIT_REFUSED}`;
    if (ending && !isWorthAnotherTry) throw crashed(places, `It ended with ${ending}.`);
    if (isAsked && !ending) return undefined;
    isAsked = true;
    if (!supervisor) child = launchService(places, process.env);
    else await startSupervised(places, supervisor);
  }
  const status = await pollUntil(askOrLaunch, { timeoutMs: limits.startSeconds * 1000, everyMs: 50 });
  if (!status) throw crashed(places, `It did not answer within ${limits.startSeconds} s.`);
  return { status, started: true };
}

/** Waits until the service is gone. Returns whether it had been running. */
export async function stopService(places: Places, warn: Warn): Promise<boolean> {
  const wasRunning = isLocked(places.lock);
  await (await findSupervisor(places, warn))?.stop();
  const pid = readPid(places);
  const service = pid === undefined ? undefined : await localHost.process(pid);
  const isGone = () => !isLocked(places.lock);
  const isReplaced = () => pid !== undefined && (readPid(places) ?? pid) !== pid;
  const hasStopped = () => pollUntil(() => isGone() || isReplaced(), { timeoutMs: limits.stopSeconds * 1000 });
  const signal = (name: NodeJS.Signals) => {
    const holder = readPid(places);
    if (holder && holder === (pid ?? holder)) sendSignal(holder, name);
  };
  if (!isGone()) {
    // Fall back to a signal: the service may still be starting, or be hung.
    await new Client(places).call('service.stop', {}, { waitMs: 3000 }).catch(() => signal('SIGTERM'));
  }
  if (!(await hasStopped())) {
    warn(`Clankie did not stop within ${limits.stopSeconds} s, so it was killed.`);
    signal('SIGKILL');
    if (!(await hasStopped())) throw new ClankieError('service_unresponsive', 'Clankie cannot be stopped.');
    // A leftover pid file would read as a crash.
    if (isGone()) rmSync(places.pid, { force: true });
  }
  // The process outlives its lock by a moment, or for ever if a thread is stuck in a read.
  const hasEnded = async () => !pid || !service || (await localHost.process(pid))?.birth !== service.birth;
  if (!(await pollUntil(hasEnded, { timeoutMs: 3000, everyMs: 10 })) && pid) sendSignal(pid, 'SIGKILL');
  clearRefusal(places);
  return wasRunning;
}

export async function restartService(places: Places, warn: Warn): Promise<ServiceStatus> {
  // A typo in the settings must not cost the owner a running service.
  try {
    readSettings(places.settings);
  } catch (error) {
    throw toClankieError(error).asRefusal();
  }
  await stopService(places, warn);
  return (await startService(places, warn)).status;
}

/** In the captain's shell, asks the service to stop or restart when the turn ends, and returns true. */
export async function deferToEndOfTurn(places: Places, restart: boolean): Promise<boolean> {
  if (!process.env[CALLER_VARIABLE]) return false;
  // Nobody may be watching, and a captain that is down cannot fix a refused start-up.
  if (restart) await requireBindable(places);
  await new Client(places).call('service.stop', { restart });
  return true;
}

/** Throws the error that would refuse the next start-up, as far as it can be predicted. */
export async function requireBindable(places: Places): Promise<void> {
  try {
    const settings = readSettings(places.settings);
    const cli = HerdrCli.find(settings, places);
    if (cli) await planBinding(cli, settings);
  } catch (error) {
    throw toClankieError(error).asRefusal();
  }
}

async function findSupervisor(places: Places, warn: Warn): Promise<Supervisor | undefined> {
  const supervisor = installedSupervisor(places);
  if (!supervisor || (await supervisor.isAvailable())) return supervisor;
  warn(`${supervisor.file} is installed, but ${supervisor.kind} cannot be reached from here. Going on without it.`);
  return undefined;
}

async function startSupervised(places: Places, supervisor: Supervisor): Promise<void> {
  // launchd does not start a job whose log folder is missing.
  makePrivateDirectory(places.state);
  makePrivateDirectory(places.logs);
  await supervisor.start();
}

export const readCrashLog = (places: Places): string =>
  clipStart(oneLine(readIfPresent(places.crashLog)?.toString() ?? ''), 600);

function crashed(places: Places, what: string): ClankieError {
  return new ClankieError('start_failed', `Clankie did not start. ${what} ${readCrashLog(places)}`.trim());
}
