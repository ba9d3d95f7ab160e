import { rmSync } from 'node:fs';
import { messageOf } from '../../core/errors.ts';
import { readIfPresent } from '../../core/files.ts';
import { type GenerationPointer, markSwitching, readPointer, runtimeFiles } from '../../core/generation.ts';
import { limits } from '../../core/limits.ts';
import { isLocked } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { readRefusal } from '../../core/startup-refusal.ts';
import { pollUntil, sleep } from '../../core/waiting.ts';
import { localHost } from '../../hosts/local.ts';
import { readCrashLog, startService, stopService, type Warn } from '../lifecycle.ts';
import { askStatus } from '../status.ts';
import { readFormat } from './compatibility.ts';
import type { Generation } from './generation-store.ts';
import { movePointer } from './pointer.ts';

// Shorter than any supervisor's pause before it starts a service again.
const POLL_MS = 500;
const LAUNCH_MS = 5000;
// One missed answer may only mean that the computer slept.
const MOST_MISSED_ANSWERS = 3;

/**
 * Waits for the new generation to answer, or returns why it did not. With no supervisor, the drained service launches
 * the next one itself, which preserves its environment.
 */
export async function awaitStart(places: Places, moved: GenerationPointer, isLaunched: boolean, note: Warn) {
  const since = performance.now();
  const poll = async () => {
    if (await askStatus(places)) return 'over';
    const refusal = readRefusal(places);
    if (refusal && refusal.at >= moved.at) throw new Error(refusal.error.message);
    const crash = await findCrash(places);
    if (crash) throw new Error(crash);
    const isStarting = isLocked(places.lock) || readIfPresent(runtimeFiles(places).started);
    return !isStarting && performance.now() - since > LAUNCH_MS && 'over';
  };
  try {
    if (isLaunched && !(await pollUntil(poll, { timeoutMs: limits.startSeconds * 1000 })))
      return `It did not answer within ${limits.startSeconds} s.`;
    const { status } = await startService(places, note);
    if (status.generation === moved.active.id) return undefined;
    return readPointer(places).failed?.reason ?? 'Another started.';
  } catch (error) {
    return messageOf(error);
  }
}

/** Watches the new generation, and rolls back if it dies or hangs. */
export async function watchProbation(places: Places, moved: GenerationPointer, from: Generation): Promise<void> {
  let missed = 0;
  let seenAt = performance.now();
  const isOurs = () => readPointer(places).at === moved.at;
  // Stop watching a stopped service: the launcher enforces the probation at the next start.
  while (Date.now() < moved.probationUntil && isOurs() && performance.now() - seenAt < limits.stopSeconds * 1000) {
    missed = await askStatus(places).then(
      () => 0,
      () => missed + 1,
    );
    const problem = missed >= MOST_MISSED_ANSWERS ? 'It stopped answering.' : await findCrash(places);
    if (problem && isOurs()) return void (await rollBack(places, moved, from, problem, () => {}));
    if (isLocked(places.lock)) seenAt = performance.now();
    await sleep(POLL_MS);
  }
}

/** Reactivates `from` on the current store. Returns false if `from` cannot read it. */
export async function rollBack(places: Places, moved: GenerationPointer, from: Generation, reason: string, note: Warn) {
  // A hung service could still migrate the store, so stop it before reading the format.
  if (!moved.canGoBack) await stopService(places, note);
  if (readFormat(places) > from.format) return false;
  markSwitching(places);
  try {
    // A supervisor may have restarted the service, and the launcher rolled back already.
    if (readPointer(places).at === moved.at) {
      const failed = { id: moved.active.id, reason };
      movePointer(places, { active: { id: from.id, root: from.root }, previous: null, probationUntil: 0, failed });
      if (isLocked(places.lock)) await stopService(places, note);
    }
    if ((await startService(places, note)).status.generation !== from.id) {
      await stopService(places, note);
      await startService(places, note);
    }
  } catch (error) {
    note(`${from.id} did not start either. ${messageOf(error)}`);
  } finally {
    rmSync(runtimeFiles(places).switching, { force: true });
  }
  return true;
}

/** The launcher and the service each leave a pid file behind unless they exit cleanly. */
async function findCrash(places: Places): Promise<string | undefined> {
  const { started, linkStarted } = runtimeFiles(places);
  if ((await hasDied(started, places.lock)) || (await hasDied(places.pid, places.lock)))
    return `It crashed or was killed. ${readCrashLog(places)}`.trim();
  return (await hasDied(linkStarted, places.linkLock)) ? 'Its link crashed or was killed.' : undefined;
}

async function hasDied(mark: string, lock: string): Promise<boolean> {
  const read = () => Number(readIfPresent(mark)?.toString());
  const pid = read();
  return pid > 0 && !isLocked(lock) && !(await localHost.process(pid)) && read() === pid;
}
