import { existsSync } from 'node:fs';
import { readPointer, runtimeFiles } from '../../core/generation.ts';
import { takeLock } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { notifyService } from './changes.ts';
import { describeInstalled, type Generation, GenerationStore } from './generation-store.ts';
import { findUnusedUpgrade } from './pointer.ts';

export async function listGenerations(places: Places) {
  const { active, previous, failed, probationUntil, canGoBack } = readPointer(places);
  const staged = existsSync(runtimeFiles(places).records) ? await readStaged(places) : [];
  const stateOf = (id: string) =>
    id === active.id ? 'active' : id === previous?.id ? 'previous' : id === failed?.id ? 'rolled_back' : 'standby';
  return {
    active: active.id,
    probation_until: canGoBack && Date.now() < probationUntil ? new Date(probationUntil).toISOString() : null,
    rolled_back: failed,
    upgrade: findUnusedUpgrade(places),
    generations: [...staged, await describeInstalled()].map((each) => ({ ...each, state: stateOf(each.id) })),
  };
}

/** An owner lists generations after a change was killed, so this also settles that change's receipt. */
async function readStaged(places: Places): Promise<Generation[]> {
  const generations = new GenerationStore(places);
  const lock = takeLock(runtimeFiles(places).lock, 0);
  try {
    if (lock && generations.settleKilled()) await notifyService(places);
    return generations.listStaged();
  } finally {
    lock?.release();
    generations.close();
  }
}
