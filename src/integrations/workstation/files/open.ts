import { closeSync, constants, fstatSync, openSync, type Stats } from 'node:fs';
import { ClankieError, codeOf } from '../../../core/errors.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import { isMissing } from '../roots/paths.ts';

/** Opens a plain file to read, or gives undefined if there is nothing there. The caller closes it. */
export function openFile({ path, real }: ResolvedPath): { fd: number; facts: Stats } | undefined {
  const special = () => new ClankieError('unsupported_file', `${path} is a pipe, a socket or a device.`);
  let fd: number;
  try {
    // A pipe would wait for a writer, and a link can only have come since the path was admitted.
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
