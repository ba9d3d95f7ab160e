import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { Failure } from './errors.ts';
import type { Places } from './places.ts';

/** Why the last start-up was refused. It is a file because a service that is down cannot be asked. */
type StartupRefusal = { at: number; error: Failure };

export function writeRefusal(places: Places, error: Failure): void {
  writeFileSync(places.refusal, JSON.stringify({ at: Date.now(), error }), { mode: 0o600 });
}

/** If the settings have changed since the refusal, its reason may no longer hold, and is replaced. */
export function readRefusal(places: Places): StartupRefusal | undefined {
  try {
    // No schema: the client reads this, and may load no package.
    const refusal: StartupRefusal = JSON.parse(readFileSync(places.refusal, 'utf8'));
    const modifiedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const [refusedAt, changedAt] = [modifiedAt(places.refusal), modifiedAt(places.settings)];
    if (changedAt <= refusedAt || changedAt > Date.now()) return refusal;
    const hint = 'Run `clankie start`.';
    return { at: 0, error: { code: 'start_failed', message: 'The settings have changed since its last try.', hint } };
  } catch {
    // The file is missing, or half written.
    return undefined;
  }
}

export function clearRefusal(places: Places): void {
  rmSync(places.refusal, { force: true });
}
