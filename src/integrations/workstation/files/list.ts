import type { Dirent } from 'node:fs';
import { lstat, opendir } from 'node:fs/promises';
import { join } from 'node:path';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import type { ReadOnlyGit } from '../../../git/read-only.ts';
import type { WorkstationInput } from '../inputs.ts';
import type { PathPolicy, ResolvedPath } from '../roots/path-policy.ts';
import { compileGlob } from './glob.ts';

type EntryType = 'file' | 'dir' | 'symlink' | 'other';
type Dependencies = { policy: PathPolicy; git: ReadOnlyGit; signal: AbortSignal };

/** One page of a folder, level by level, so that a page which is cut short still shows the top. */
export async function listFolder(input: WorkstationInput<'fs.list'>, { policy, git, signal }: Dependencies) {
  const { glob, max_entries, offset = 0 } = input;
  const target = await policy.resolveFolder(input.path);
  const isRecursive = input.recursive || !!glob?.includes('/');
  const matches = glob ? compileGlob(glob, target).matches : () => true;
  const closed = isRecursive ? await findIgnored(target, git, signal) : undefined;
  const page: { name: string; type: EntryType }[] = [];
  const folders = [''];
  let [seen, found, withheld] = [0, 0, 0];

  for (const folder of folders) {
    if (found > offset + max_entries || signal.aborted) break;
    const inside = await readSorted(join(target.real, folder), limits.walkEntries - seen, folder === '');
    if (!inside) {
      throw new ClankieError('limit_exceeded', `A listing looks at ${limits.walkEntries} names. List a folder inside.`);
    }
    seen += inside.length;
    for (const entry of inside) {
      if (entry.name === '.git') continue;
      const [name, type] = [join(folder, entry.name), typeOf(entry)];
      const real = join(target.real, name);
      if (policy.isHidden(real, type === 'dir')) withheld++;
      else {
        if (matches(name) && ++found > offset && page.length < max_entries) page.push({ name, type });
        if (type === 'dir' && closed && !closed.has(`${real}/`)) folders.push(name);
      }
    }
  }

  const entries = page.map(async ({ name, type }) => {
    // The entry may have gone, or have a name that is not UTF-8.
    const facts = await lstat(join(target.real, name)).catch(() => undefined);
    const size = type === 'file' ? (facts?.size ?? null) : null;
    return { name, type, size, mtime: facts?.mtime.toISOString() ?? null };
  });
  const truncated = found > offset + max_entries;
  const next_offset = truncated ? offset + max_entries : null;
  return { path: target.path, entries: await Promise.all(entries), truncated, next_offset, withheld };
}

/** Folders that Git ignores are listed but not entered, unless the listing starts inside one. */
async function findIgnored({ real, project }: ResolvedPath, git: ReadOnlyGit, signal: AbortSignal) {
  const ignored = new Set<string>();
  if (!project) return ignored;
  const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory', '--', real];
  const note = (path: string) => void (path.endsWith('/') && ignored.add(join(project, path)));
  // A project that Git cannot read can still be listed.
  await git.records({ project, args, signal }, note).catch(() => {});
  return ignored;
}

/** Returns undefined for a folder with more than `most` names, which might not fit in memory. */
async function readSorted(folder: string, most: number, isRequired: boolean): Promise<Dirent[] | undefined> {
  const entries: Dirent[] = [];
  try {
    const open = await opendir(folder);
    try {
      // Waiting for each read would make a walk several times as slow.
      for (let entry = open.readSync(); entry; entry = open.readSync())
        if (entries.push(entry) > most) return undefined;
    } finally {
      open.closeSync();
    }
  } catch (error) {
    if (isRequired) throw error;
  }
  return entries.sort((one, other) => (one.name < other.name ? -1 : 1));
}

const typeOf = (entry: Dirent): EntryType =>
  entry.isFile() ? 'file' : entry.isDirectory() ? 'dir' : entry.isSymbolicLink() ? 'symlink' : 'other';
