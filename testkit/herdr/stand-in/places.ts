import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { usageError } from './errors.ts';

export const VERSION = '0.8.2';
export const PROTOCOL = 20;

/** Where a session keeps its files and listens. */
export type Place = { name: string; folder: string; socket: string };

/** The flag wins, then the socket variable, then the session variable. The folder follows the name, never the socket. */
export function selectSession(flag: string | undefined): Place {
  const { HERDR_SOCKET_PATH, HERDR_SESSION } = process.env;
  const place = placeOf(flag ?? HERDR_SESSION ?? 'default');
  return flag === undefined && HERDR_SOCKET_PATH !== undefined ? { ...place, socket: HERDR_SOCKET_PATH } : place;
}

export function placeOf(name: string): Place {
  if (!isSessionName(name)) throw usageError(`error: invalid session name ${JSON.stringify(name)}`);
  const folder = name === 'default' ? configFolder() : join(configFolder(), 'sessions', name);
  return { name, folder, socket: join(folder, 'herdr.sock') };
}

export const isSessionName = (name: string) => /^[\w.-]{1,64}$/.test(name) && name !== '.' && name !== '..';

export function configFolder() {
  const { XDG_CONFIG_HOME, HOME } = process.env;
  return join(XDG_CONFIG_HOME ?? (HOME === undefined ? tmpdir() : join(HOME, '.config')), 'herdr');
}

/** Only that a connection is accepted, so a frozen server counts. */
export const isListening = (socketPath: string) =>
  new Promise<boolean>((resolve) => {
    const socket = connect(socketPath, () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
