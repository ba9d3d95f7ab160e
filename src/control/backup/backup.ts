import { mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from '../../core/build.ts';
import { ClankieError } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { now } from '../../core/ids.ts';
import type { Places } from '../../core/places.ts';
import { openDatabase } from '../../core/sqlite.ts';
import { inspectStore } from '../../core/store.ts';
import {
  copyDatabase,
  copyTree,
  flush,
  hashFile,
  listKept,
  MANIFEST,
  type Manifest,
  STORE,
  timestampedName,
} from './contents.ts';
import { copyEdge } from './edge.ts';

/** Copies all that the owner has stored into a new folder in `parent`, which appears whole or not at all. */
export async function makeBackup(places: Places, parent: string, prefix = 'clankie') {
  const path = join(parent, timestampedName(prefix));
  const draft = `${path}.partial`;
  const created_at = now();
  const holder = listKept(places).find(([, kept]) => `${parent}/`.startsWith(`${kept}/`));
  if (holder) {
    const message = `A backup cannot go in ${holder[1]}, which is itself backed up.`;
    throw new ClankieError('invalid_input', message, { hint: 'Give another folder.' });
  }
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  makePrivateDirectory(draft);
  try {
    // The store is copied first, so that the conversations are at least as new.
    const format = copyStore(places.store, join(draft, STORE));
    const names = listKept(places).flatMap(([name, from]) => copyTree(from, draft, name));
    names.push(...copyEdge(places, draft), ...(format > 0 ? [STORE] : []));
    if (names.length === 0) {
      throw new ClankieError('not_found', `Nothing is stored in ${places.state}.`, { hint: 'Check CLANKIE_HOME.' });
    }
    const manifest: Manifest = { version: build.version, format, created_at, files: {} };
    let bytes = 0;
    for (const name of names) {
      const { size, mode } = statSync(join(draft, name));
      manifest.files[name] = { sha256: await hashFile(join(draft, name)), mode: mode & 0o777 };
      bytes += size;
    }
    writeFileSync(join(draft, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`, { mode: 0o600, flush: true });
    renameSync(draft, path);
    flush(parent);
    return { path, files: names.length, bytes, format, created_at };
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Snapshots a store of any format, even during writes. Returns the format, or 0 if there is no store. */
export function copyStore(from: string, to: string): number {
  const format = inspectStore(from, { newest: Number.POSITIVE_INFINITY, thorough: true });
  if (format === 0) return 0;
  copyDatabase(from, to);
  // The flag is in the copy itself, so that a copy restored by hand repeats no work either.
  const copy = openDatabase(to);
  try {
    copy.prepare("REPLACE INTO flags VALUES ('copied_at', ?)").run(now());
  } finally {
    copy.close();
  }
  return format;
}
