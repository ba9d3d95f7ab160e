import { existsSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { ClankieError, hasCode } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { type Places, SOCKET_NAME } from '../core/places.ts';
import { readRefusal } from '../core/startup-refusal.ts';

const LONGEST_SOCKET_PATH = 100;

export type SocketRequest = {
  path: string;
  input: unknown;
  headers: Record<string, string>;
  signal?: AbortSignal;
  idleMs: number;
};

/** Sends one request over the home's socket. `idleMs` of silence ends it; 0 waits for as long as the service lives. */
export function post(places: Places, { path, input, headers, signal, idleMs }: SocketRequest) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    const body = Buffer.isBuffer(input) ? input : JSON.stringify(input);
    // The service drops a longer request, and the broken pipe would look like a crash.
    if (Buffer.byteLength(body ?? '') > limits.requestBytes)
      throw new ClankieError('limit_exceeded', `A request may be ${limits.requestBytes} bytes.`);
    const createConnection = () => connectHome(places);
    const outgoing = request({ method: 'POST', path, headers, signal, createConnection }, resolve);
    outgoing.on('error', reject);
    outgoing.setTimeout(idleMs, () => {
      outgoing.destroy(new ClankieError('service_unresponsive', `Clankie did not answer within ${idleMs / 1000} s.`));
    });
    outgoing.end(body);
  });
}

export function explainConnectionError(error: unknown, places: Places): unknown {
  if (hasCode(error, 'ENOENT', 'ECONNREFUSED')) return explainDown(places);
  if (hasCode(error, 'ECONNRESET', 'EPIPE'))
    return new ClankieError('service_lost', 'Clankie went away before it had answered.');
  return error;
}

function explainDown(places: Places): ClankieError {
  const refused = readRefusal(places)?.error;
  if (!refused) return new ClankieError('service_not_running', 'Clankie is not running.');
  const message = `Clankie is not running. Its last start-up was refused: ${refused.message}`;
  return new ClankieError('service_not_running', message, { hint: refused.hint, refusal: refused.code });
}

function connectHome({ socket, state }: Places): Socket {
  if (Buffer.byteLength(socket) <= LONGEST_SOCKET_PATH) return connect(socket);
  if (!existsSync(state)) throw Object.assign(new Error(`${state} is missing`), { code: 'ENOENT' });
  // The path is too long for a socket address. `connect` is synchronous, so no other code sees the chdir.
  const back = currentDirectory();
  process.chdir(state);
  try {
    return connect(SOCKET_NAME);
  } finally {
    process.chdir(back);
  }
}

function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    return '/';
  }
}
