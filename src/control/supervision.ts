import { existsSync, rmSync } from 'node:fs';
import { ClankieError, toClankieError } from '../core/errors.ts';
import type { Places } from '../core/places.ts';
import { supervisorFor } from '../hosts/supervisor/index.ts';
import { writeUnit } from '../hosts/supervisor/unit.ts';
import { removeLinkUnit, startLink, stopLink } from './edge/link.ts';
import { startService, stopService, type Warn } from './lifecycle.ts';

/** Writes the unit, enables it, and hands the service over to it. An enrolled home's link gets a unit too. */
export async function installUnit(places: Places, warn: Warn) {
  const supervisor = supervisorFor(places);
  const { kind, file } = supervisor;
  const isAvailable = await supervisor.isAvailable();
  if (isAvailable) await Promise.all([stopService(places, warn), stopLink(places)]);
  writeUnit(supervisor);
  if (!isAvailable) {
    const message = `Wrote ${file}, but ${kind} cannot be reached from here to enable it.`;
    const hint = 'Run this again from a normal login. Until then `clankie start` runs Clankie with no supervisor.';
    throw new ClankieError('supervisor_failed', message, { hint, file });
  }
  await supervisor.enable();
  await startLink(places);
  const refusal = await startService(places, warn).then(() => null, toClankieError);
  return { supervisor: kind, file, running: refusal === null, reason: refusal?.toJSON() ?? null };
}

export async function uninstallUnit(places: Places, warn: Warn) {
  const supervisor = supervisorFor(places);
  const removed = existsSync(supervisor.file);
  if (removed && (await supervisor.isAvailable())) {
    await Promise.all([stopService(places, warn), stopLink(places)]);
    await supervisor.disable();
  }
  await removeLinkUnit(places);
  rmSync(supervisor.file, { force: true });
  return { supervisor: supervisor.kind, file: supervisor.file, removed };
}
