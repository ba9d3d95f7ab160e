import { createHash } from 'node:crypto';
import { closeSync, readFileSync, type Stats } from 'node:fs';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import { openFile } from './open.ts';

export type FileSnapshot = { bytes: Buffer; facts: Stats };

/** With no `mode`, a file keeps its own, and a new one gets the default. */
export type FileContent = { bytes: Buffer; mode?: number };

/** Without `before` the file is created, and without `after` it is removed. */
export type FileChange = { target: ResolvedPath; before: FileSnapshot | undefined; after: FileContent | undefined };

export function takeSnapshot(target: ResolvedPath, mostBytes: number = limits.editBytes): FileSnapshot | undefined {
  const file = openFile(target);
  if (!file) return undefined;
  const { fd, facts } = file;
  try {
    if (facts.size <= mostBytes) return { bytes: readFileSync(fd), facts };
    throw new ClankieError('limit_exceeded', `${target.path} has ${facts.size} bytes, and the limit is ${mostBytes}.`);
  } finally {
    closeSync(fd);
  }
}

export const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');
