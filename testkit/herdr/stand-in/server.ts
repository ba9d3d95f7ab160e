import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { flushCompileCache } from 'node:module';
import { createServer, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { detect } from './detection.ts';
import { commandError } from './errors.ts';
import { listMethods } from './methods/all.ts';
import { serveObserver } from './observers.ts';
import { restore, save } from './persist.ts';
import { isListening, type Place } from './places.ts';
import { allPanes, state } from './state.ts';
import { serveConnection } from './wire.ts';

const DETECTION_INTERVAL_MS = 300;
const SAVE_INTERVAL_MS = 5000;

export async function serve(place: Place) {
  if (await isListening(place.socket)) throw commandError('error: herdr server is already running');
  // The sandbox turns the cache on. It is not for panes to inherit, and a killed server would never write it.
  delete process.env.NODE_COMPILE_CACHE;
  flushCompileCache();
  state.place = place;
  mkdirSync(place.folder, { recursive: true });

  const methods = listMethods(stop);
  const listeners = [
    await listen(place.socket, (socket) => serveConnection(socket, methods)),
    // The TUI's socket has no TUI on it, only those who observe a terminal.
    await listen(`${place.socket.replace(/\.sock$/, '')}-client.sock`, serveObserver),
  ];

  restore();
  const timers = [
    setInterval(() => allPanes().forEach(detect), DETECTION_INTERVAL_MS),
    setInterval(save, SAVE_INTERVAL_MS),
  ];
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
  console.error(`herdr stand-in running\napi socket: ${place.socket}`);

  async function stop() {
    if (state.isStopping) return;
    state.isStopping = true;
    timers.forEach(clearInterval);
    save();
    await Promise.all(allPanes().map((pane) => pane.terminal.close()));
    for (const listener of listeners) listener.close();
    process.exit(0);
  }
}

async function listen(path: string, onConnection: (socket: Socket) => void) {
  // Node would cut the path short and listen somewhere else.
  if (Buffer.byteLength(path) >= (process.platform === 'darwin' ? 104 : 108)) {
    throw commandError(`error: the socket path is too long: ${path}`);
  }
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  const listener = createServer({ allowHalfOpen: true }, onConnection);
  await once(listener.listen({ path, backlog: 4096 }), 'listening');
  chmodSync(path, 0o600);
  return listener;
}
