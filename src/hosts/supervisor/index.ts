import { existsSync } from 'node:fs';
import type { Places } from '../../core/places.ts';
import { launchd } from './launchd.ts';
import { systemd } from './systemd.ts';
import type { Supervisor, SupervisorKind, UnitRole } from './unit.ts';

export function supervisorFor(
  places: Places,
  kind: SupervisorKind = process.platform === 'darwin' ? 'launchd' : 'systemd',
  role: UnitRole = 'service',
): Supervisor {
  return kind === 'launchd' ? launchd(places, role) : systemd(places, role);
}

export function installedSupervisor(places: Places): Supervisor | undefined {
  const supervisor = supervisorFor(places);
  return existsSync(supervisor.file) ? supervisor : undefined;
}

/** The supervisor that started this process, according to the variable that its unit sets. */
export function launchingSupervisor(env: NodeJS.ProcessEnv): SupervisorKind | null {
  return env.CLANKIE_SUPERVISOR === 'systemd' || env.CLANKIE_SUPERVISOR === 'launchd' ? env.CLANKIE_SUPERVISOR : null;
}
