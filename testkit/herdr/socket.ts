import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import type { HerdrLine, ResultOf } from './records.ts';

export const requestLine = (method: string, params: object = {}) =>
  `${JSON.stringify({ id: 'test', method, params })}\n`;

/** Resolves with the reply's `result`. Rejects with an error that carries herdr's `code`. */
export async function call<Method extends string>(
  socketPath: string,
  method: Method,
  params: object = {},
): Promise<ResultOf<Method>> {
  const [reply] = await open(socketPath, requestLine(method, params)).closed;
  if (reply?.result) return reply.result as ResultOf<Method>;
  const { code, message } = reply?.error ?? { code: 'no_reply', message: 'the connection closed with no reply' };
  throw Object.assign(new Error(`${method}: ${code}: ${message}`), { code, body: { code, message } });
}

/** Writes `data` as it is. `lines` fills with parsed lines as they come, and `closed` resolves with them all. */
export function open(socketPath: string, data: string | Buffer, { halfClose = false } = {}) {
  const socket = connect(socketPath);
  const lines: HerdrLine[] = [];
  const closed = new Promise<HerdrLine[]>((resolve, reject) => {
    createInterface({ input: socket })
      .on('line', (line) => lines.push(JSON.parse(line)))
      .on('error', (error: NodeJS.ErrnoException) => error.syscall === 'connect' && reject(error));
    socket.on('error', () => {}).on('close', () => resolve(lines));
  });
  if (halfClose) socket.end(data);
  else socket.write(data);
  return { lines, closed, close: () => socket.destroy() };
}
