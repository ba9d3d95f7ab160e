export const SQLITE_BUSY = 5;
export const SQLITE_FULL = 13;
const DAMAGE_CODES = [11, 26];

/** SQLite's primary result code, if the error is SQLite's. */
export function resultCodeOf(error: unknown): number | undefined {
  const { errcode } = Object(error) as { errcode?: number };
  return errcode === undefined ? undefined : errcode & 0xff;
}

export const isCorruption = (error: unknown): boolean => DAMAGE_CODES.includes(resultCodeOf(error) ?? 0);
