import { isUtf8 } from 'node:buffer';
import { ApiError, invalidRequest, refuse } from './errors.ts';
import { state } from './state.ts';

const MAX_LINE_BYTES = 1024 * 1024;
const LINE_DEADLINE_MS = 5000;

/**
 * One request a connection. A method is `{ params, run(params, client) }`, and `run` returns the result, or nothing
 * for `ok`. Only methods that wait look at `client.hasLeft`, so a plain call survives a half-close.
 */
export async function serveConnection(socket, methods) {
  const client = { id: '', hasLeft: false, send: (line) => socket.write(`${JSON.stringify(line)}\n`) };
  const line = await readLine(socket, client);
  if (!line || !isUtf8(line) || !line.toString().trim()) return socket.destroy();

  try {
    const { id, method, params } = parse(line.toString(), methods);
    client.id = id;
    if (state.isStopping) refuse('server_unavailable', 'server is shutting down');
    const result = await methods[method].run(params, client);
    if (result !== NO_REPLY) client.send({ id, result: result ?? { type: 'ok' } });
  } catch (error) {
    if (!(error instanceof ApiError)) console.error(error);
    const code = error instanceof ApiError ? error.code : 'internal_error';
    client.send({ id: error.replyId ?? client.id, error: { code, message: error.message } });
  }
  socket.destroySoon();
}

export const NO_REPLY = Symbol('the client left');

/** An end of input, or any byte after the line, is taken as the client leaving. */
function readLine(socket, client) {
  return new Promise((resolve) => {
    const chunks = [];
    let size = 0;
    let isRead = false;
    const deadline = setTimeout(resolve, LINE_DEADLINE_MS);
    const leave = () => {
      client.hasLeft = true;
      resolve(undefined);
    };
    socket.on('end', leave).on('error', leave);
    socket.on('close', () => clearTimeout(deadline));
    socket.on('data', (chunk) => {
      if (isRead) return leave();
      const end = chunk.indexOf('\n');
      chunks.push(end === -1 ? chunk : chunk.subarray(0, end));
      size += chunks.at(-1).length;
      if (size > MAX_LINE_BYTES) return leave();
      if (end === -1) return;
      isRead = true;
      resolve(Buffer.concat(chunks));
      if (end < chunk.length - 1) leave();
    });
  });
}

function parse(text, methods) {
  const request = parseJson(text);
  check(request, { id: 'string', method: Object.keys(methods), params: 'object' });
  check(request.params, methods[request.method].params ?? {});
  return request;
}

function parseJson(text) {
  try {
    return JSON.parse(text, (_key, value) => {
      if (typeof value === 'string' && !value.isWellFormed()) throw new Error('unexpected end of hex escape');
      return value ?? undefined;
    });
  } catch (error) {
    throw invalidRequest(error.message);
  }
}

/** `shape` maps a field, with `?` if optional, to a type or a list of allowed values. Other fields are ignored. */
export function check(object, shape) {
  for (const [key, expected] of Object.entries(shape)) {
    const field = key.replace('?', '');
    const value = object?.[field];
    if (value === undefined) {
      if (field === key) throw invalidRequest(`missing field \`${field}\``);
    } else if (Array.isArray(expected)) {
      const variants = expected.map((variant) => `\`${variant}\``).join(', ');
      if (!expected.includes(value)) throw invalidRequest(`unknown variant \`${value}\`, expected one of ${variants}`);
    } else if (!hasType(value, expected)) {
      throw invalidRequest(`invalid type for \`${field}\`, expected ${expected}`);
    }
  }
}

function hasType(value, type) {
  if (type === 'count') return Number.isInteger(value) && value >= 0;
  if (type === 'strings') return Array.isArray(value) && value.every((item) => typeof item === 'string');
  return (Array.isArray(value) ? 'array' : typeof value) === type;
}
