import { connect, createServer, type Socket } from 'node:net';
import { listenOnLoopback } from './port.ts';

/** A TCP relay on loopback, in front of a port, that a test can cut or freeze. */
export async function startRelay(port: number) {
  const sockets = new Set<Socket>();
  let state: 'open' | 'cut' | 'frozen' = 'open';
  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return near.destroy();
    relay.connections++;
    const far = connect({ host: '127.0.0.1', port, noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from);
      from.on('error', () => {}).on('data', (data) => to.write(data));
      from.on('close', () => {
        sockets.delete(from);
        // Across a partition, neither side hears that the other has gone.
        if (state !== 'frozen') to.end();
      });
      if (state === 'frozen') from.pause();
    }
  });
  const relay = {
    port: await listenOnLoopback(server),
    /** How many connections have been let through. */
    connections: 0,
    open: () => sockets.size / 2,
    /** Closes every connection, and each new one, until `mend`. */
    cut() {
      state = 'cut';
      for (const socket of sockets) socket.destroy();
    },
    /** Passes nothing and closes nothing, as a partition does. What was held arrives at `mend`, unless `cut` came first. */
    freeze() {
      state = 'frozen';
      for (const socket of sockets) socket.pause();
    },
    mend() {
      state = 'open';
      for (const socket of sockets) socket.resume();
    },
    close() {
      relay.cut();
      server.close();
    },
  };
  return relay;
}
