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
  /** When it was written, in milliseconds since the epoch. It tells one switch from the next. */
  at: number;
  /** Until then, a death of the service brings `previous` back, if that can still read the store. */
  probationUntil: number;
  /** A probation that has yet to begin, because no service was running. The next start begins it. */
  owedProbationMs: number;
  canGoBack: boolean;
  /** The generation that was last rolled back by itself. */
  failed: { id: string; reason: string } | null;
  /** A digest of the installed package as it was when the owner chose, to notice an upgrade of it. */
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
  /** On probation, the service and the link each leave a pid here unless they end in order. */
  started: join(runtime, 'started.pid'),
  linkStarted: join(runtime, 'link-started.pid'),
  serving: join(runtime, 'serving.json'),
  switching: join(runtime, 'switching'),
  records: join(runtime, 'runtime.db'),
  lock: join(runtime, 'runtime.lock'),
  generations: join(runtime, 'generations'),
  trial: join(runtime, 'trial'),
  /** In the home that is made for a trial, and in no other. */
  trialMark: join(runtime, 'is-trial'),
  reports: join(runtime, 'reports'),
});

export function readPointer(places: Places): GenerationPointer {
  const file = runtimeFiles(places).pointer;
  // Every call asks, and most homes have none: a read that fails costs far more than a look.
  const saved = existsSync(file) && readIfPresent(file);
  if (!saved) return INITIAL_POINTER;
  try {
    const pointer: GenerationPointer = JSON.parse(saved.toString());
    if (typeof pointer.active.id === 'string') return pointer;
  } catch {
    // It is reported below.
  }
  throw new ClankieError('file_error', `${file} cannot be read.`, { hint: 'Remove it to run the installed package.' });
}

/** Whether another generation has become the active one. A pointer that cannot be read names no other. */
export function isSuperseded(places: Places, generation: string): boolean {
  try {
    return readPointer(places).active.id !== generation;
  } catch {
    return false;
  }
}

/** Has clients keep their calls back. The next service that starts removes the mark. */
export function markSwitching(places: Places): void {
  makePrivateDirectory(places.runtime);
  writeFileSync(runtimeFiles(places).switching, '');
}

/** True from when one generation takes no more calls until the next one does. A mark that was left behind expires. */
export function isSwitching(places: Places): boolean {
  const since = statSync(runtimeFiles(places).switching, { throwIfNoEntry: false })?.mtimeMs;
  return since !== undefined && Math.abs(Date.now() - since) < limits.switchSeconds * 1000;
}
