import { once } from 'node:events';
import { createServer } from 'node:net';
import { ClankieError, messageOf } from '../../core/errors.ts';
import { pollUntil } from '../../core/waiting.ts';

// The workerd of an Edge that was just killed may still hold the port.
const TIMEOUT_MS = 2000;
// Below the ephemeral range, where another program could be given the port while the Edge is down.
const PORT_RANGE = { first: 20_000, count: 12_000 };

/** Checks that the port is free, or picks one for 0. The Worker must know its address before it starts. */
export async function findFreePort(wanted: number): Promise<number> {
  if (wanted > 65_535) throw new ClankieError('usage', '--port takes 0 to 65535.');
  let problem = '';
  // Two Edges that start together begin at different ports.
  let next = process.pid;
  async function tryOnce() {
    const port = wanted || PORT_RANGE.first + (next++ % PORT_RANGE.count);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      server.close();
      return port;
    } catch (error) {
      problem = messageOf(error);
      return undefined;
    }
  }
  const port = await pollUntil(tryOnce, { timeoutMs: TIMEOUT_MS, everyMs: 100 });
  if (port) return port;
  throw new ClankieError('port_unavailable', `The Edge cannot listen: ${problem}.`, {
    hint: 'Choose another with --port.',
  });
}
