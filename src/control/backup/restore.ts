import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import writeFileAtomic from 'write-file-atomic';
import { ClankieError } from '../../core/errors.ts';
import { makePrivateDirectory, requireDirectory } from '../../core/files.ts';
import { takeLock } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { openDatabase } from '../../core/sqlite.ts';
import { clearRefusal } from '../../core/startup-refusal.ts';
import {
  copyTree,
  flush,
  hashFile,
  listKept,
  MANIFEST,
  type Manifest,
  manifestSchema,
  STORE,
  timestampedName,
} from './contents.ts';
import { restoreEdge } from './edge.ts';

/** Restores `given`, or the newest backup in that folder, and keeps a copy of all that it replaces. */
export async function restoreBackup(places: Places, given: string) {
  const from = findBackup(given);
  makePrivateDirectory(places.state);
  const lock = takeLock(places.lock, 500);
  if (!lock) {
    throw new ClankieError('already_running', 'Clankie is running.', { hint: 'Run `clankie stop`, then restore.' });
  }
  const draft = join(places.state, 'restoring');
  try {
    rmSync(draft, { recursive: true, force: true });
    const { created_at, files } = await unpack(from, draft);
    const hasStore = STORE in files;
    const later_receipts = hasStore ? carryOver(places.store, join(draft, STORE)) : 0;

    const aside = join(places.backups, timestampedName('replaced'));
    // A backup from before the first start has no store, and the one that stays still needs its conversations.
    const kept = listKept(places).filter(([name]) => hasStore || existsSync(join(draft, name)));
    const storeFiles = hasStore ? ['', '-wal'].map((tail) => [STORE + tail, places.store + tail] as const) : [];
    const saved = [...kept, ...storeFiles].flatMap(([name, path]) => copyTree(path, aside, name));
    const edge_kept = restoreEdge(places, draft);
    // An empty store is refused as damaged, so a half-finished restore cannot be started.
    if (hasStore) writeFileAtomic.sync(places.store, '');
    if (hasStore) for (const tail of ['-wal', '-shm']) rmSync(places.store + tail, { force: true });
    for (const [name, path] of kept) replace(path, join(draft, name));
    if (hasStore) renameSync(join(draft, STORE), places.store);
    flush(places.state);
    clearRefusal(places);
    return { from, created_at, replaced: saved.length > 0 ? aside : null, later_receipts, edge_kept };
  } finally {
    rmSync(draft, { recursive: true, force: true });
    lock.release();
  }
}

function findBackup(given: string): string {
  if (existsSync(join(given, MANIFEST))) return given;
  const timeOf = (name: string) => name.slice(name.lastIndexOf('-'));
  const newest = (existsSync(given) ? readdirSync(requireDirectory(given)) : [])
    .filter((name) => !name.endsWith('.partial') && existsSync(join(given, name, MANIFEST)))
    .sort((one, other) => (timeOf(one) < timeOf(other) ? -1 : 1))
    .at(-1);
  if (newest) return join(given, newest);
  const hint = 'Give the folder that has backup.json.';
  throw new ClankieError('not_found', `There is no backup in ${given}.`, { hint });
}

/** Checks the copies and not the originals, so that what was checked is what is put in place. */
async function unpack(from: string, draft: string): Promise<Manifest> {
  const damaged = (what: string) =>
    new ClankieError('backup_damaged', `${join(from, what)} is missing or has changed.`);
  let manifest: Manifest;
  try {
    manifest = manifestSchema.parse(JSON.parse(readFileSync(join(from, MANIFEST), 'utf8')));
  } catch {
    throw damaged(MANIFEST);
  }
  for (const [name, { sha256, mode }] of Object.entries(manifest.files)) {
    const [copied] = copyTree(join(from, name), draft, name);
    if (copied !== name || (await hashFile(join(draft, name))) !== sha256) throw damaged(name);
    // The backup's file system may not keep modes.
    chmodSync(join(draft, name), mode & 0o777);
  }
  return manifest;
}

function replace(path: string, fresh: string): void {
  // Settings may be a link into a repository of dotfiles, and on another disk.
  const real = existsSync(path) ? realpathSync(path) : path;
  rmSync(real, { recursive: true, force: true });
  copyTree(fresh, dirname(real), basename(real));
}

/**
 * Copies what must not be undone from the present store to the restored one, as far as any damage allows. Returns the
 * number of later receipts, or null if they could not all be read.
 */
function carryOver(present: string, restored: string): number | null {
  if (!existsSync(present)) return null;
  const target = openDatabase(restored);
  const attempt = <T>(carry: (source: DatabaseSync, target: DatabaseSync) => T): T | null => {
    let source: DatabaseSync | undefined;
    try {
      source = openDatabase(present, { readOnly: true });
      return carry(source, target);
    } catch {
      return null;
    } finally {
      source?.close();
    }
  };
  try {
    target.exec('BEGIN');
    const count = attempt(carryReceipts);
    attempt(carryRevocations);
    attempt(carryCursor);
    target.exec('COMMIT');
    return count;
  } finally {
    target.close();
  }
}

/** A key used after the backup must not run again. Its change is lost, so its receipt becomes `delivery_unknown`. */
function carryReceipts(source: DatabaseSync, target: DatabaseSync): number {
  const columns = 'id, caller, key, operation, fingerprint, created_at, updated_at';
  const insert = target.prepare(`INSERT OR IGNORE INTO receipts (${columns}, delivery_state, reason)
    VALUES (?, ?, ?, ?, ?, ?, ?, 'delivery_unknown', 'restored')`);
  let count = 0;
  for (const row of source.prepare(`SELECT ${columns} FROM receipts`).iterate())
    count += Number(insert.run(...Object.values(row)).changes);
  return count;
}

/** A phone that was lost and revoked must not get its access back. */
function carryRevocations(source: DatabaseSync, target: DatabaseSync): void {
  const revoked = source.prepare("SELECT data ->> 'client_id' AS id FROM journal WHERE type = 'client.revoked'");
  for (const { id = null } of revoked.iterate()) {
    target.prepare('DELETE FROM clients WHERE id = ?').run(id);
    target.prepare('DELETE FROM push_subscriptions WHERE client_id = ?').run(id);
  }
}

/** A cursor must not be reused, or a reader that holds a later one would miss events after the restore. */
function carryCursor(source: DatabaseSync, target: DatabaseSync): void {
  const head = source.prepare("SELECT seq FROM sqlite_sequence WHERE name = 'journal'").get()?.seq ?? 0;
  target.prepare("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'journal'").run(head);
}
