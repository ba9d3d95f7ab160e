import { isUtf8 } from 'node:buffer';
import type { Socket } from 'node:net';
import { present } from '../../present.ts';
import { ApiError, invalidRequest, refuse } from './errors.ts';
import { state } from './state.ts';

const MAX_LINE_BYTES = 1024 * 1024;
const LINE_DEADLINE_MS = 5000;

type FieldTypes = {
  string: string;
  number: number;
  count: number;
  boolean: boolean;
  strings: string[];
  array: unknown[];
  object: Record<string, unknown>;
};
/** Maps a field, with `?` if optional, to a type or a list of allowed values. */
export type Shape = Record<string, keyof FieldTypes | readonly string[]>;
type ValueOf<Type> = Type extends keyof FieldTypes
  ? FieldTypes[Type]
  : Type extends readonly (infer Value)[]
    ? Value
    : never;
/** What has passed `check` against a shape. */
export type Params<S extends Shape> = {
  [Key in keyof S as Key extends `${string}?` ? never : Key]: ValueOf<S[Key]>;
} & {
  [Key in keyof S as Key extends `${infer Field}?` ? Field : never]?: ValueOf<S[Key]>;
};

/** Only methods that wait look at `hasLeft`, so a plain call survives a half-close. */
export type Client = { id: string; hasLeft: boolean; send(line: object): void };
export type Method = { params: Shape; run(params: unknown, client: Client): unknown };

/** `run` returns the result, or nothing for `ok`. */
export const method = <const S extends Shape>(
  params: S,
  run: (params: Params<S>, client: Client) => unknown,
): Method => ({
  params,
  run,
});

/** Answers one request a connection. */
export async function serveConnection(socket: Socket, methods: Record<string, Method>) {
  const client: Client = { id: '', hasLeft: false, send: (line) => socket.write(`${JSON.stringify(line)}\n`) };
  const line = await readLine(socket, client);
  if (!line || !isUtf8(line) || !line.toString().trim()) return socket.destroy();

  try {
    const { id, run, params } = parse(line.toString(), methods);
    client.id = id;
    if (state.isStopping) refuse('server_unavailable', 'server is shutting down');
    const result = await run(params, client);
    if (result !== NO_REPLY) client.send({ id, result: result ?? { type: 'ok' } });
  } catch (error) {
    if (!(error instanceof ApiError)) console.error(error);
    const { code, message, replyId } =
      error instanceof ApiError ? error : new ApiError('internal_error', String(error));
    client.send({ id: replyId ?? client.id, error: { code, message } });
  }
  socket.destroySoon();
}

export const NO_REPLY = Symbol('the client left');

/** An end of input, or any byte after the line, is taken as the client leaving. */
function readLine(socket: Socket, client: Client) {
  return new Promise<Buffer | undefined>((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let isRead = false;
    const deadline = setTimeout(() => resolve(undefined), LINE_DEADLINE_MS);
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
      size += end === -1 ? chunk.length : end;
      if (size > MAX_LINE_BYTES) return leave();
      if (end === -1) return;
      isRead = true;
      resolve(Buffer.concat(chunks));
      if (end < chunk.length - 1) leave();
    });
  });
}

function parse(text: string, methods: Record<string, Method>) {
  const request = check(parseJson(text), { id: 'string', method: Object.keys(methods), params: 'object' });
  const { params, run } = present(methods[request.method], 'such method');
  return { id: request.id, run, params: check(request.params, params) };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text, (_key, value) => {
      if (typeof value === 'string' && !value.isWellFormed()) throw new Error('unexpected end of hex escape');
      return value ?? undefined;
    });
  } catch (error) {
    throw invalidRequest((error as Error).message);
  }
}

/** Gives the object if it fits the shape, and otherwise refuses it in herdr's words. Other fields are ignored. */
export function check<const S extends Shape>(object: unknown, shape: S): Params<S> {
  for (const [key, expected] of Object.entries(shape)) {
    const field = key.replace('?', '');
    const value = (object as Record<string, unknown> | undefined)?.[field];
    if (value === undefined) {
      if (field === key) throw invalidRequest(`missing field \`${field}\``);
    } else if (typeof expected !== 'string') {
      const variants = expected.map((variant) => `\`${variant}\``).join(', ');
      if (!expected.some((variant) => variant === value))
        throw invalidRequest(`unknown variant \`${value}\`, expected one of ${variants}`);
    } else if (!hasType(value, expected)) {
      throw invalidRequest(`invalid type for \`${field}\`, expected ${expected}`);
    }
  }
  return object as Params<S>;
}

function hasType(value: unknown, type: keyof FieldTypes) {
  if (type === 'count') return Number.isInteger(value) && Number(value) >= 0;
  if (type === 'strings') return Array.isArray(value) && value.every((item) => typeof item === 'string');
  return (Array.isArray(value) ? 'array' : typeof value) === type;
}
