import { existsSync } from 'node:fs';
import { Client, isServiceUnavailable } from '../client/client.ts';
import type { ServiceStatus } from '../client/types.ts';
import { build, generation } from '../core/build.ts';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { readIfPresent } from '../core/files.ts';
import { isSwitching } from '../core/generation.ts';
import { isLocked } from '../core/lock.ts';
import type { Places } from '../core/places.ts';
import { readRefusal } from '../core/startup-refusal.ts';
import { installedSupervisor } from '../hosts/supervisor/index.ts';
import { diffSettings } from '../settings/read.ts';
import { defaults } from '../settings/schema.ts';

const ANSWER_MS = 10_000;

/** The status that the service reports, or undefined if nothing listens. */
export function askStatus(places: Places): Promise<ServiceStatus | undefined> {
  return new Client(places).call('status', {}, { waitMs: ANSWER_MS }).catch((error) => {
    if (isServiceUnavailable(error)) return undefined;
    throw error;
  });
}

/** Works whether the service is up, down or hung, and says why when it is not up. */
export async function readStatus(places: Places): Promise<ServiceStatus> {
  let hung: ClankieError | undefined;
  const status = await askStatus(places).catch((error) => {
    hung = toClankieError(error);
  });
  if (status) return status;
  const { saved, error } = diffSettings(places.settings, defaults);
  return {
    running: false,
    reason: hung?.toJSON() ?? error ?? readRefusal(places)?.error ?? explainAbsence(places).toJSON(),
    pid: readPid(places) ?? null,
    version: build.version,
    generation,
    url: null,
    started_at: null,
    supervisor: installedSupervisor(places)?.kind ?? null,
    restart_needed: false,
    changed_settings: [],
    settings_error: error,
    model: saved['captain.model'] ?? null,
    herdr: {
      configured: { session: saved['herdr.session'], runtime: saved['herdr.runtime'] },
      active: null,
      reachable: false,
      reason: null,
      agents: null,
    },
  };
}

/** The pid of the process that holds this home's lock. A pid file alone proves nothing, since pids are reused. */
export function readPid(places: Places): number | undefined {
  const pid = Number(readIfPresent(places.pid)?.toString());
  return Number.isInteger(pid) && pid > 1 && isLocked(places.lock) ? pid : undefined;
}

function explainAbsence(places: Places): ClankieError {
  if (isLocked(places.lock) || isSwitching(places)) {
    return new ClankieError('service_not_running', 'It is starting or stopping.', { hint: 'Ask again in a moment.' });
  }
  if (!existsSync(places.pid)) return new ClankieError('service_not_running', 'It is stopped.');
  return new ClankieError('service_lost', 'It crashed or was killed.', {
    hint: `Run \`clankie start\`. Any error that it printed is in ${places.crashLog}.`,
  });
}
