import { statSync, truncateSync } from 'node:fs';
import { ClankieError, messageOf } from './errors.ts';
import { openDatabase } from './sqlite.ts';
import { isCorruption, resultCodeOf, SQLITE_BUSY } from './sqlite-errors.ts';

export type Lock = { release(): void };

/**
 * Takes a lock between processes, or gives undefined if another still holds it after `waitMs`.
 * It is SQLite's file lock, which the kernel drops when the holder dies, so a crash leaves nothing stale.
 */
export function takeLock(path: string, waitMs: number): Lock | undefined {
  try {
    return tryLock(path, waitMs);
  } catch (error) {
    if (!isCorruption(error)) throw error;
    // The file's content means nothing, and SQLite reads it only when nobody holds the lock.
    truncateSync(path);
    return tryLock(path, waitMs);
  }
}

function tryLock(path: string, waitMs: number): Lock | undefined {
  const database = openLock(path, { timeout: waitMs });
  try {
    database.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (resultCodeOf(error) === SQLITE_BUSY) return undefined;
    throw error;
  }
}

export function isLocked(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  // A read lock is shared, so two processes that ask at once do not mistake each other for the holder.
  const database = openLock(path, { readOnly: true });
  try {
    database.exec('PRAGMA schema_version');
    return false;
  } catch (error) {
    if (resultCodeOf(error) === SQLITE_BUSY) return true;
    if (isCorruption(error)) return false;
    throw error;
  } finally {
    database.close();
  }
}

// SQLite's own error does not say which file it means.
function openLock(path: string, options: Parameters<typeof openDatabase>[1]) {
  try {
    return openDatabase(path, options);
  } catch (error) {
    throw new ClankieError('file_error', `${path} cannot be used as a lock: ${messageOf(error)}.`, {
      hint: 'It must be a file that you can write. It holds nothing, so you can remove it while Clankie is stopped.',
    });
  }
}
