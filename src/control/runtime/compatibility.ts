import { ClankieError } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import { inspectStore } from '../../core/store.ts';
import type { Generation, GenerationInfo } from './generation-store.ts';

export const readFormat = (places: Places): number => inspectStore(places.store, { newest: Number.POSITIVE_INFINITY });

/** Whether `from` can still open the store once `to` has. */
export const canGoBack = (from: Generation, to: Generation, format: number): boolean =>
  Math.max(to.format, format) <= from.format;

/** What the owner must agree to before a switch. */
export function listWarnings(from: Generation, to: Generation, format: number): string[] {
  const migration = `${to.id} migrates the store to format ${to.format}, which ${from.id} cannot read, so it cannot be rolled back.`;
  const contract = `${to.id} has other MCP tools (epoch ${to.epoch}, after ${from.epoch}), so connectors must be refreshed.`;
  const warnings = to.format > Math.max(format, from.format) ? [migration] : [];
  return to.contract_hash === from.contract_hash ? warnings : [...warnings, contract];
}

/** MCP clients cache the tools, and only a new epoch tells them to refresh. */
export function requireSameContract(active: Generation, { contract_hash, epoch }: GenerationInfo): void {
  if (contract_hash === active.contract_hash || epoch !== active.epoch) return;
  const hashes = `${contract_hash}, and ${active.id} has ${active.contract_hash}`;
  throw new ClankieError('contract_changed', `Its MCP tools differ within epoch ${epoch}: it has ${hashes}.`);
}

export function requireReadable({ id, format: known }: Generation, format: number): void {
  if (format <= known) return;
  const why = 'Restoring a backup would erase later receipts, so that is not done.';
  const message = `The store has format ${format}, and ${id} knows formats up to ${known}. ${why}`;
  throw new ClankieError('rollback_impossible', message);
}
