import { existsSync, rmSync } from 'node:fs';
import { ClankieError } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { limits } from '../../core/limits.ts';
import { isLocked } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { pollUntil } from '../../core/waiting.ts';
import { launchLink } from '../../hosts/launch.ts';
import { sendSignal } from '../../hosts/signal.ts';
import { installedSupervisor, supervisorFor } from '../../hosts/supervisor/index.ts';
import { writeUnit } from '../../hosts/supervisor/unit.ts';
import { type LinkStatus, readLinkStatus } from '../../integrations/link/state.ts';
import { Secrets } from '../../settings/secrets.ts';

const unitOf = (places: Places) => supervisorFor(places, undefined, 'link');

/** Starts the link if this home is enrolled: as a unit if the service has one, or else as a detached process. */
export async function startLink(places: Places): Promise<void> {
  if (!new Secrets(places).has('edge-device') || isLocked(places.linkLock)) return;
  // The previous link's state would be read as the new one's.
  rmSync(places.linkState, { force: true });
  const unit = unitOf(places);
  if (!installedSupervisor(places) || !(await unit.isAvailable())) return launchLink(places, process.env);
  makePrivateDirectory(places.logs);
  writeUnit(unit);
  await unit.enable();
  await unit.start();
}

/** Returns when the link has had its first answer from the Edge, or has failed to get one. */
export async function awaitLink(places: Places): Promise<LinkStatus> {
  const hasResult = () => !['stopped', 'connecting'].includes(readLinkStatus(places).state);
  await pollUntil(hasResult, { timeoutMs: limits.startSeconds * 1000, everyMs: 50 });
  return readLinkStatus(places);
}

/** Returns when the link is gone, and nothing will start it again. */
export async function stopLink(places: Places): Promise<void> {
  rmSync(places.linkKeeper, { force: true });
  const unit = unitOf(places);
  if (existsSync(unit.file) && (await unit.isAvailable())) await unit.stop();
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    let signalled: number | null = null;
    function isGone() {
      const { running, pid } = readLinkStatus(places);
      if (pid && pid !== signalled) sendSignal(pid, signal);
      signalled = pid;
      return !running;
    }
    if (await pollUntil(isGone, { timeoutMs: limits.stopSeconds * 1000 })) return;
  }
  throw new ClankieError('service_unresponsive', 'The link cannot be stopped.');
}

export async function removeLinkUnit(places: Places): Promise<void> {
  const unit = unitOf(places);
  if (existsSync(unit.file) && (await unit.isAvailable())) await unit.disable();
  rmSync(unit.file, { force: true });
}
