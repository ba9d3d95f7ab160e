type Write = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino that modules use. */
export type Log = { info: Write; warn: Write; error: Write };

/** Wraps a callback so that what it throws, such as a full disk, is logged under `message`. */
export const logErrors =
  <T>(log: Log, message: string, listener: (value: T) => void) =>
  (value: T): void => {
    try {
      listener(value);
    } catch (error) {
      log.error({ err: error }, message);
    }
  };
