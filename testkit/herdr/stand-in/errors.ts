/** Becomes the `error` of a reply. */
export class ApiError extends Error {
  constructor(code, message, replyId = undefined) {
    super(message);
    this.code = code;
    this.replyId = replyId;
  }
}

export function refuse(code, message) {
  throw new ApiError(code, message);
}

/** A request that cannot be parsed is answered with an empty id. */
export const invalidRequest = (reason) => new ApiError('invalid_request', `invalid request: ${reason}`, '');

export const usageError = (message) => Object.assign(new Error(message), { exitCode: 2 });

export const commandError = (output) =>
  Object.assign(new Error(typeof output === 'string' ? output : JSON.stringify(output)), { exitCode: 1 });
