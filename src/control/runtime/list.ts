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
  const states = { [failed?.id ?? '']: 'rolled_back', [previous?.id ?? '']: 'previous', [active.id]: 'active' };
  return {
    active: active.id,
    probation_until: canGoBack && Date.now() < probationUntil ? new Date(probationUntil).toISOString() : null,
    rolled_back: failed,
    upgrade: findUnusedUpgrade(places),
    generations: [...staged, await describeInstalled()].map((each) => ({
      ...each,
      state: states[each.id] ?? 'standby',
    })),
  };
}

/** It is what an owner runs after a change was killed, so it settles that one's receipt. */
async function readStaged(places: Places): Promise<Generation[]> {
  const records = new GenerationStore(places);
  const lock = takeLock(runtimeFiles(places).lock, 0);
  try {
    if (lock && records.settleKilled()) await notifyService(places);
    return records.listStaged();
  } finally {
    lock?.release();
    records.close();
  }
}
