import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { ClankieError } from '../../core/errors.ts';
import { makePrivateDirectory, requireDirectory } from '../../core/files.ts';
import { takeLock } from '../../core/lock.ts';
import type { Places } from '../../core/places.ts';
import { clearRefusal } from '../../core/startup-refusal.ts';
import { carryOver } from './carry.ts';
import {
  copyTree,
  flush,
  hashFile,
  listKept,
  MANIFEST,
  type Manifest,
  manifestSchema,
  nameForNow,
  STORE,
} from './contents.ts';
import { restoreEdge } from './edge.ts';

export type Restored = {
  from: string;
  created_at: string;
  replaced: string | null;
  /** Null if the store that was replaced could not be read. */
  later_receipts: number | null;
  /** The home had an Edge or was a device, and that was left as it is. */
  edge_kept: boolean;
};

/** Puts a backup in place, and keeps all that it replaces. `given` is a backup, or a folder of which the newest is taken. */
export async function restoreBackup(places: Places, given: string): Promise<Restored> {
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

    const aside = join(places.backups, nameForNow('replaced'));
    // A backup from before the first start has no store, and the one that stays still needs its conversations.
    const kept = listKept(places).filter(([name]) => hasStore || existsSync(join(draft, name)));
    const storeFiles = hasStore ? ['', '-wal'].map((tail) => [STORE + tail, places.store + tail] as const) : [];
    const saved = [...kept, ...storeFiles].flatMap(([name, path]) => copyTree(path, aside, name));
    const edge_kept = restoreEdge(places, draft);
    // An empty file is refused as damaged, so a restore that is cut short cannot be taken for a home.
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
  throw new ClankieError('not_found', `There is no backup in ${given}.`, {
    hint: 'Give the folder that has backup.json.',
  });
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
    // The disk that held the backup may have no modes.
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
