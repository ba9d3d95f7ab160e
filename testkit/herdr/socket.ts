import { connect } from 'node:net';
import { createInterface } from 'node:readline';

export const requestLine = (method, params = {}) => `${JSON.stringify({ id: 'test', method, params })}\n`;

/** Resolves with the reply's `result`. Rejects with an error that carries herdr's `code`. */
export async function call(socketPath, method, params = {}) {
  const [reply] = await open(socketPath, requestLine(method, params)).closed;
  if (reply?.result) return reply.result;
  const { code, message } = reply?.error ?? { code: 'no_reply', message: 'the connection closed with no reply' };
  throw Object.assign(new Error(`${method}: ${code}: ${message}`), { code, body: { code, message } });
}

/** Writes `data` as it is. `lines` fills with parsed lines as they come, and `closed` resolves with them all. */
export function open(socketPath, data, { halfClose = false } = {}) {
  const socket = connect(socketPath);
  const lines = [];
  const closed = new Promise((resolve, reject) => {
    createInterface({ input: socket })
      .on('line', (line) => lines.push(JSON.parse(line)))
      .on('error', (error) => error.syscall === 'connect' && reject(error));
    socket.on('error', () => {}).on('close', () => resolve(lines));
  });
  if (halfClose) socket.end(data);
  else socket.write(data);
  return { lines, closed, close: () => socket.destroy() };
}
