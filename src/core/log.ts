type Write = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino that modules use. */
export type Log = { info: Write; warn: Write; error: Write };

/** Wraps a callback so that its errors, such as a full disk, are logged under `message`. */
export const logErrors =
  <T>(log: Log, message: string, callback: (value: T) => void) =>
  (value: T): void => {
    try {
      callback(value);
    } catch (error) {
      log.error({ err: error }, message);
    }
  };
