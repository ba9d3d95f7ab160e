import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ClankieError } from './errors.ts';
import { makePrivateDirectory, readIfPresent } from './files.ts';
import { limits } from './limits.ts';
import type { Places } from './places.ts';

/** The package that npm installed. It is active until another generation is. */
export const INSTALLED: GenerationRef = { id: 'installed', root: null };

export type GenerationRef = { id: string; root: string | null };

/** Which generation runs. Every version of Clankie reads this, so fields are added and never changed. */
export type GenerationPointer = {
  active: GenerationRef;
  previous: GenerationRef | null;
  /** When the pointer was written, in epoch milliseconds. Identifies one switch. */
  at: number;
  /** If the service dies before this time, `previous` comes back, provided that it can still read the store. */
  probationUntil: number;
  /** Probation that starts with the next service, because none was running at the switch. */
  owedProbationMs: number;
  canGoBack: boolean;
  /** The last generation that was rolled back automatically. */
  failed: { id: string; reason: string } | null;
  /** A digest of the installed package at the time of the switch, to notice an upgrade of it. */
  installed: string | null;
};

const INITIAL_POINTER: GenerationPointer = {
  active: INSTALLED,
  previous: null,
  at: 0,
  probationUntil: 0,
  owedProbationMs: 0,
  canGoBack: false,
  failed: null,
  installed: null,
};

export const runtimeFiles = ({ runtime }: Places) => ({
  pointer: join(runtime, 'active.json'),
  /** On probation, the service and the link each write a pid file, and remove it at a clean exit. */
  started: join(runtime, 'started.pid'),
  linkStarted: join(runtime, 'link-started.pid'),
  serving: join(runtime, 'serving.json'),
  switching: join(runtime, 'switching'),
  records: join(runtime, 'runtime.db'),
  lock: join(runtime, 'runtime.lock'),
  generations: join(runtime, 'generations'),
  trial: join(runtime, 'trial'),
  /** Exists only in the scratch home of a trial. */
  trialMark: join(runtime, 'is-trial'),
  reports: join(runtime, 'reports'),
});

export function readPointer(places: Places): GenerationPointer {
  const file = runtimeFiles(places).pointer;
  // Every call reads this, and most homes have no pointer: a failed read costs far more than `existsSync`.
  const saved = existsSync(file) && readIfPresent(file);
  if (!saved) return INITIAL_POINTER;
  try {
    // No schema: the client reads this, and may load no package.
    const pointer: GenerationPointer = JSON.parse(saved.toString());
    if (typeof pointer.active.id === 'string') return pointer;
  } catch {
    // Reported below.
  }
  throw new ClankieError('file_error', `${file} cannot be read.`, { hint: 'Remove it to run the installed package.' });
}

/** Whether another generation has become active. False if the pointer cannot be read. */
export function isSuperseded(places: Places, generation: string): boolean {
  try {
    return readPointer(places).active.id !== generation;
  } catch {
    return false;
  }
}

/** Makes clients hold their calls. The next service that starts removes the mark. */
export function markSwitching(places: Places): void {
  makePrivateDirectory(places.runtime);
  writeFileSync(runtimeFiles(places).switching, '');
}

/** True from when one generation takes no more calls until the next one does. A mark that was left behind expires. */
export function isSwitching(places: Places): boolean {
  const since = statSync(runtimeFiles(places).switching, { throwIfNoEntry: false })?.mtimeMs;
  return since !== undefined && Math.abs(Date.now() - since) < limits.switchSeconds * 1000;
}
