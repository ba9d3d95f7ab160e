import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import writeFileAtomic from 'write-file-atomic';
import { BROWSER, BROWSER_HEADER, CALLER_HEADER, type Caller, OWNER } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import { readIfPresent } from '../core/files.ts';
import type { Settings } from '../settings/schema.ts';
import type { Clients } from './clients.ts';

export type Identify = (request: IncomingMessage) => Caller;

/** Whoever can open the socket is the owner, unless they say that they are the captain or the extension. */
export function identifyLocal(captainIn: (turnId: string) => Caller): Identify {
  return ({ headers }) => {
    if (headers[CALLER_HEADER]) return captainIn(String(headers[CALLER_HEADER]));
    return headers[BROWSER_HEADER] ? BROWSER : OWNER;
  };
}

/** Any program or web page on this computer can reach the port, so it asks for more. */
export function identifyOverHttp(token: string, clients: Clients, settings: Settings): Identify {
  return (request) => {
    requireOwnSite(request, settings['service.publicUrl']);
    const offered = readBearer(request);
    if (timingSafeEqual(digest(offered), digest(token))) return OWNER;
    const client = clients.identify(offered);
    if (client) return client;
    throw new ClankieError('unauthorized', 'This request has no valid credential.');
  };
}

/** A proxy may pass the public name on as Host, or put the port's own in its place. No forwarded header is trusted. */
export function requireOwnSite({ headers: { host = '', origin }, socket }: IncomingMessage, publicUrl?: string): void {
  const front = publicUrl ? new URL(publicUrl) : undefined;
  const name = host.toLowerCase();
  const isLocal = ['127.0.0.1', 'localhost'].some((each) => name === `${each}:${socket.localPort}`);
  if (!isLocal && name !== front?.host && name.replace(/:443$/, '') !== front?.hostname) {
    const hint = 'Use the address that `clankie status` shows, or name this one in `service.publicUrl`.';
    throw new ClankieError('wrong_origin', 'This is not a name of this service.', { hint });
  }
  if (origin === undefined || origin === front?.origin || (isLocal && origin === `http://${name}`)) return;
  throw new ClankieError('wrong_origin', 'Requests from other sites are refused.');
}

export const readBearer = ({ headers }: IncomingMessage): string =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';

/** The owner's credential for HTTP. Removing the file makes a new one at the next start. */
export function ensureToken(path: string): string {
  const saved = readIfPresent(path)?.toString().trim();
  if (saved && saved.length >= 32) return saved;
  const token = randomBytes(32).toString('base64url');
  writeFileAtomic.sync(path, `${token}\n`, { mode: 0o600 });
  return token;
}

const digest = (text: string) => hash('sha256', text, 'buffer');
