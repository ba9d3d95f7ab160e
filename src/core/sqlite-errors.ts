export const SQLITE_BUSY = 5;
export const SQLITE_FULL = 13;
const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

/** SQLite's primary result code, if the error is SQLite's. */
export function resultCodeOf(error: unknown): number | undefined {
  const { errcode } = Object(error);
  return errcode === undefined ? undefined : errcode & 0xff;
}

export const isCorruption = (error: unknown): boolean =>
  [SQLITE_CORRUPT, SQLITE_NOTADB].some((code) => code === resultCodeOf(error));
