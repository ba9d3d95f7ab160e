import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

// The system never hands these out by itself, and each worker has its own, so one stays free until its server starts.
const BLOCK = 500;
const first = 12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 16) * BLOCK;
let next = randomInt(BLOCK);

/** A port for a program that must be told one before it starts. */
export async function findFreePort() {
  for (let tries = 0; tries < BLOCK; tries++) {
    const port = first + (next++ % BLOCK);
    const server = createServer().listen(port, '127.0.0.1');
    if (!(await once(server, 'listening').catch(() => false))) continue;
    await once(server.close(), 'close');
    return port;
  }
  throw new Error(`No port is free from ${first} to ${first + BLOCK - 1}`);
}

/** Starts a server on a loopback port that the system picks, and gives the port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
