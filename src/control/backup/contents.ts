import { createHash } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  createReadStream,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import { ClankieError, codeOf, messageOf } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import { openDatabase } from '../../core/sqlite.ts';
import { resultCodeOf } from '../../core/sqlite-errors.ts';

export const MANIFEST = 'backup.json';
export const STORE = 'clankie.db';

export const manifestSchema = z.object({
  version: z.string(),
  format: z.int(),
  created_at: z.string(),
  files: z.record(
    z.string().refine((name) => name.split('/').every((part) => !['', '.', '..'].includes(part))),
    z.object({ sha256: z.string(), mode: z.int() }),
  ),
});

export type Manifest = z.infer<typeof manifestSchema>;

/** The files and folders that a backup holds besides the store. */
export function listKept({ settings, token, credentials, secrets, conversations, archive }: Places) {
  return [settings, token, credentials, secrets, conversations, archive].map((path) => [basename(path), path] as const);
}

/** Copies and flushes a file or a folder, following links. Returns the files' names. Skips any that vanish. */
export function copyTree(from: string, toFolder: string, name: string): string[] {
  const to = join(toFolder, name);
  try {
    const facts = statSync(from);
    if (facts.isDirectory()) {
      return readdirSync(from).flatMap((entry) => copyTree(join(from, entry), toFolder, `${name}/${entry}`));
    }
    if (!facts.isFile()) return [];
    // A folder that exists keeps its mode: it may be the owner's dotfiles.
    mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
    copyFileSync(from, to, constants.COPYFILE_FICLONE);
    chmodSync(to, facts.mode & 0o777);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
  flush(to);
  return [name];
}

/** Snapshots a SQLite database, even during writes. */
export function copyDatabase(from: string, to: string): void {
  writeFileSync(to, '', { mode: 0o600 });
  const source = openDatabase(from, { readOnly: true, timeout: 5000 });
  try {
    source.prepare('VACUUM INTO ?').run(to);
  } catch (error) {
    if (resultCodeOf(error) === undefined) throw error;
    throw new ClankieError('file_error', `${from} could not be copied to ${to}: ${messageOf(error)}.`);
  } finally {
    source.close();
  }
  flush(to);
}

export function flush(path: string): void {
  const file = openSync(path, 'r');
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

export async function hashFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}

/** A name that sorts by time, and that any file system takes. */
export const timestampedName = (prefix: string): string =>
  `${prefix}-${new Date().toISOString().replace(/[-:.]/g, '')}`;
