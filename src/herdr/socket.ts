import { writeSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import * as z from 'zod';
import { ClankieError, hasCode, messageOf } from '../core/errors.ts';
import { tryParseJson } from '../core/json.ts';
import { limits } from '../core/limits.ts';
import { readLines } from '../core/lines.ts';
import { oneLine } from '../core/text.ts';
import { startActiveTimeout } from '../core/waiting.ts';

const ABSENT_CODES = ['ENOENT', 'ECONNREFUSED'];
// After these, herdr may have done some or all of what was asked.
const UNCERTAIN_CODES = ['timeout', 'internal_error'];

const replySchema = z.object({
  result: z.unknown().optional(),
  error: z.object({ code: z.string(), message: z.string().default('') }).optional(),
});

/**
 * One request on one connection. Throws `herdr_unreachable` (with `sent`, which says whether herdr may have
 * read it), `herdr_unsupported`, `limit_exceeded`, or `herdr_failed` (with herdr's own code as `herdr_code`).
 */
export async function request(
  path: string,
  method: string,
  params: object,
  seconds: number = limits.herdrCallSeconds,
  signal?: AbortSignal,
): Promise<unknown> {
  const { socket, wasSent } = send(path, method, params);
  const abort = () => socket.destroy(new Error('the wait was cut short'));
  signal?.addEventListener('abort', abort);
  const giveUp = () => socket.destroy(new Error(`it did not answer within ${seconds} s`));
  const cancel = startActiveTimeout(seconds * 1000, giveUp);
  try {
    for await (const line of readAnswers(socket, method)) return readReply(method, line);
    throw new Error('it closed the connection without an answer');
  } catch (error) {
    throw unreachable(error, wasSent());
  } finally {
    cancel();
    signal?.removeEventListener('abort', abort);
    socket.destroy();
  }
}

/** Gives each line after a request that herdr keeps open, until either side ends it. */
export async function* subscribe(path: string, method: string, params: object, signal: AbortSignal) {
  if (signal.aborted) return;
  const { socket, wasSent } = send(path, method, params);
  const close = () => socket.destroy();
  signal.addEventListener('abort', close);
  try {
    for await (const line of readAnswers(socket, method)) {
      readReply(method, line);
      yield JSON.parse(line) as { event?: unknown };
    }
  } catch (error) {
    if (!signal.aborted) throw unreachable(error, wasSent());
  } finally {
    signal.removeEventListener('abort', close);
    close();
  }
}

/** Whether the failure shows that no server has the socket, as opposed to a slow one. */
export const isServerAbsent = (error: unknown): boolean =>
  error instanceof ClankieError && hasCode(error.cause, ...ABSENT_CODES);

/** Whether the failure shows that herdr did none of what was asked. */
export function hadNoEffect({ code, details: { sent, herdr_code } }: ClankieError): boolean {
  const isRefusal = typeof herdr_code === 'string' && !UNCERTAIN_CODES.includes(herdr_code);
  return sent === false || isRefusal || code === 'herdr_unsupported';
}

function send(path: string, method: string, params: object) {
  // herdr rejects half a surrogate pair, and treats a half-closed socket as a client that left.
  const wellFormed = (_: string, value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value);
  const line = Buffer.from(`${JSON.stringify({ id: 'clankie', method, params }, wellFormed)}\n`);
  const socket = connect(path);
  let written = writeAtOnce(socket, line);
  if (written < line.length) {
    socket.once('connect', () => {
      socket.write(line.subarray(written));
      written = line.length;
    });
  }
  return { socket, wasSent: () => written === line.length };
}

// herdr sleeps 100 ms if its first read finds nothing, and Node has no public write that does not wait a turn of the
// event loop. Measured with 1 ms of other work in that turn: a median of 101 ms with `socket.write`, 3.5 ms with this.
function writeAtOnce(socket: Socket, line: Buffer): number {
  try {
    return writeSync((socket as unknown as { _handle: { fd: number } })._handle.fd, line);
  } catch {
    return 0;
  }
}

const readAnswers = (socket: Socket, method: string) =>
  readLines(socket, limits.herdrReplyBytes, `herdr's answer to ${method}`);

function readReply(method: string, line: string): unknown {
  const reply = tryParseJson(replySchema, line);
  if (!reply)
    throw new ClankieError('herdr_failed', `herdr's answer to ${method} cannot be read: ${oneLine(line, 120)}`);
  if (!reply.error) return reply.result;
  const { code, message } = reply.error;
  if (code === 'server_unavailable') throw unreachable(new Error('it is stopping'), true);
  if (code === 'unknown_method' || (code === 'invalid_request' && message.includes('unknown variant'))) {
    throw new ClankieError('herdr_unsupported', `This version of herdr does not support ${method}.`);
  }
  throw new ClankieError('herdr_failed', `herdr refused ${method}: ${oneLine(message, 300)}`, { herdr_code: code });
}

function unreachable(cause: unknown, sent: boolean): ClankieError {
  if (cause instanceof ClankieError) return cause;
  const why = hasCode(cause, ...ABSENT_CODES) ? 'its server is not running' : messageOf(cause);
  return new ClankieError('herdr_unreachable', `Cannot reach herdr: ${why}.`, { cause, sent });
}
