import type { Places } from '../core/places.ts';
import { shellQuote } from '../core/text.ts';
import { unitEnvironment } from '../hosts/supervisor/unit.ts';

/** Shell lines for a script that a menu bar or a browser runs: those lack the owner's environment, as a unit does. */
export function renderExports(places: Places): string[] {
  const { CLANKIE_SUPERVISOR: _, ...variables } = unitEnvironment('launchd', places);
  return Object.entries(variables).map(([name, value = '']) => `export ${name}=${shellQuote(value)}`);
}
