import { chmodSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { ClankieError, codeOf } from '../core/errors.ts';
import type { Flags } from '../core/flags.ts';
import { type Places, SOCKET_NAME } from '../core/places.ts';
import { sleep } from '../core/waiting.ts';

/** Returns the address. Port 0 reuses the last port if it is free, so that the address is stable. */
export async function listenOnPort(app: FastifyInstance, port: number, flags: Flags): Promise<string> {
  const listen = (port: number) => app.listen({ host: '127.0.0.1', port });
  const last = Number(flags.get('port') ?? 0);
  try {
    await (port === 0 ? listen(last).catch(() => listen(0)) : listen(port));
  } catch (error) {
    const why = codeOf(error) === 'EADDRINUSE' ? 'another program has it' : codeOf(error);
    throw new ClankieError('port_unavailable', `Cannot listen on 127.0.0.1:${port}: ${why}.`);
  }
  const taken = (app.server.address() as AddressInfo).port;
  if (port === 0 && taken !== last) flags.set('port', String(taken));
  return `http://127.0.0.1:${taken}`;
}

/** Call with the home's lock held, which proves that an existing socket file is stale. */
export async function listenOnSocket(app: FastifyInstance, places: Places): Promise<void> {
  // A socket's path may be about 100 bytes. A relative one is short however deep the home is.
  process.chdir(places.state);
  rmSync(SOCKET_NAME, { force: true });
  await app.listen({ path: SOCKET_NAME });
  chmodSync(SOCKET_NAME, 0o600);
}

/** Gives final responses a moment to be sent, and then closes all connections. */
export async function closeListener(app: FastifyInstance): Promise<void> {
  const closed = app.close();
  await Promise.race([closed, sleep(200)]);
  app.server.closeAllConnections();
  await closed;
}
