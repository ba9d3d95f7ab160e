import { ClankieError } from '../../../core/errors.ts';

/** `end` is given when the patch is exact about line ends. Otherwise a new line gets the file's. */
export type HunkLine = { sign: ' ' | '+' | '-'; text: string; end?: string };

export type Hunk = {
  lines: HunkLine[];
  /** Lines that precede the hunk, in order, such as a class and then its method. */
  anchors: string[];
  /** Where the patch says that it starts, from 0. */
  near?: number;
  isAtEnd?: boolean;
  endsInNewline?: boolean;
};

/** Without `from` the file is created, and without `to` it is removed. */
export type ParsedFilePatch = { from?: string; to?: string; hunks: Hunk[]; isCopy?: boolean; isExecutable?: boolean };

export const malformed = (message: string) => new ClankieError('patch_failed', message);
