import { chmodSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { ClankieError, hasCode } from './errors.ts';

export function makePrivateDirectory(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  chmodSync(path, 0o700);
}

export function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export function requireDirectory(path: string, hint?: string): string {
  try {
    if (!path.includes('\0') && statSync(path).isDirectory()) return path;
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
  }
  throw new ClankieError('directory_missing', `${path} is not a folder.`, { hint });
}

export function isSamePath(one: string, other: string): boolean {
  try {
    return one === other || realpathSync(one) === realpathSync(other);
  } catch {
    return false;
  }
}
