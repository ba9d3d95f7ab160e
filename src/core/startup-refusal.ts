import { rmSync, statSync, writeFileSync } from 'node:fs';
import type { Failure } from './errors.ts';
import { readIfPresent } from './files.ts';
import type { Places } from './places.ts';

/** Why the last start-up was refused. It is a file because a service that is down cannot be asked. */
export type StartupRefusal = { at: number; error: Failure };

export function writeRefusal(places: Places, error: Failure): void {
  writeFileSync(places.refusal, JSON.stringify({ at: Date.now(), error }), { mode: 0o600 });
}

/** A refusal from before the settings last changed is given without its reason, which may no longer hold. */
export function readRefusal(places: Places): StartupRefusal | undefined {
  try {
    const refusal: StartupRefusal = JSON.parse(readIfPresent(places.refusal)?.toString() ?? '');
    const [refusedAt = 0, changedAt = 0] = [places.refusal, places.settings].map(
      (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs,
    );
    if (changedAt <= refusedAt || changedAt > Date.now()) return refusal;
    const hint = 'Run `clankie start`.';
    return { at: 0, error: { code: 'start_failed', message: 'The settings have changed since its last try.', hint } };
  } catch {
    // It is missing, or is being written this instant.
    return undefined;
  }
}

export function clearRefusal(places: Places): void {
  rmSync(places.refusal, { force: true });
}
