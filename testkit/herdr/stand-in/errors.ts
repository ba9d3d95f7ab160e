/** Becomes the `error` of a reply. */
export class ApiError extends Error {
  readonly code: string;
  readonly replyId: string | undefined;

  constructor(code: string, message: string, replyId?: string) {
    super(message);
    this.code = code;
    this.replyId = replyId;
  }
}

export function refuse(code: string, message: string): never {
  throw new ApiError(code, message);
}

/** A request that cannot be parsed is answered with an empty id. */
export const invalidRequest = (reason: string) => new ApiError('invalid_request', `invalid request: ${reason}`, '');

/** Ends the CLI with its message on stderr. */
export class ExitError extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const usageError = (message: string) => new ExitError(message, 2);

export const commandError = (output: string | object) =>
  new ExitError(typeof output === 'string' ? output : JSON.stringify(output), 1);
