import { existsSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ClankieError, hasCode } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';

const MOST_LINKS = 40;

/** Where a path leads once every link is followed. It need not exist, and nor need a link's target. */
export function followLinks(path: string, linksLeft = MOST_LINKS): string {
  try {
    // The native one also gives the disk's own spelling where case is ignored.
    return realpathSync.native(path);
  } catch (error) {
    if (!isMissing(error) || linksLeft === 0) throw error;
  }
  const place = join(followLinks(dirname(path), linksLeft), basename(path));
  const target = readLink(place);
  return target === undefined ? place : followLinks(resolve(dirname(place), target), linksLeft - 1);
}

export function readLink(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

export const isMissing = (error: unknown): boolean => hasCode(error, 'ENOENT', 'ENOTDIR');

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);

export const ancestorsOf = (path: string): string[] =>
  dirname(path) === path ? [path] : [path, ...ancestorsOf(dirname(path))];

/** The nearest Git project. A home that is kept in Git is not one, or every folder in it would be. */
export const findProject = (path: string, home: string): string | undefined =>
  ancestorsOf(path).find((folder) => !isWithin(folder, home) && existsSync(join(folder, '.git')));

export function isInRepository(path: string): boolean {
  const isStore = (folder: string) => ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(folder, name)));
  return ancestorsOf(path).some((each) => isGitName(basename(each)) || isStore(each));
}

// Some disks ignore case, invisible characters and trailing dots, or have a short name for it.
const isGitName = (name: string) => /^(\.git|git~1)[. ]*(:.*)?$/i.test(name.replace(/\p{Cf}/gu, ''));

/** For text that becomes a path or a program's argument. */
export function requirePlain(text: string, what: string): string {
  if (text.includes('\0')) throw new ClankieError('invalid_input', `${what} holds a NUL character.`);
  if (text.length <= limits.patternCharacters) return text;
  throw new ClankieError('limit_exceeded', `${what} may have ${limits.patternCharacters} characters.`);
}
