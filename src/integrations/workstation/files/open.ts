import { closeSync, constants, fstatSync, openSync, type Stats } from 'node:fs';
import { ClankieError, codeOf } from '../../../core/errors.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import { isMissing } from '../roots/paths.ts';

/** Opens a regular file for reading, or returns undefined if it is missing. The caller closes it. */
export function openFile({ path, real }: ResolvedPath): { fd: number; facts: Stats } | undefined {
  const special = () => new ClankieError('unsupported_file', `${path} is a pipe, a socket or a device.`);
  let fd: number;
  try {
    // Opening a pipe would block, and a link here can only have appeared after the path was checked.
    fd = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw codeOf(error) === 'ENXIO' ? special() : error;
  }
  const facts = fstatSync(fd);
  if (facts.isFile()) return { fd, facts };
  closeSync(fd);
  throw facts.isDirectory() ? new ClankieError('invalid_input', `${path} is a folder.`) : special();
}

export const notFound = ({ path }: ResolvedPath) =>
  new ClankieError('not_found', `${path} does not exist.`, { hint: 'Check the path.' });

/** Differs after any change to the file. */
export const versionOf = ({ ino, size, ctimeMs }: Stats): string => `${ino} ${size} ${ctimeMs}`;
