import { ClankieError } from './errors.ts';

export const GRANTS = ['read', 'files', 'agents', 'approve', 'shell'] as const;

export type Grant = (typeof GRANTS)[number];

export type Caller = {
  id: string;
  grants: readonly Grant[];
  /** These two are set when the captain asks from inside a turn. */
  turnId?: string;
  conversation?: string;
  /** Aborts with a client's token. */
  revoked?: AbortSignal;
};

export const OWNER: Caller = { id: 'owner', grants: GRANTS };

/** No grant is enough for an operation whose name starts so: it could give its caller more. */
export const OWNER_ONLY_PREFIX = 'client.';

/** The extension's native host. It says so with this header, which can only take grants away. */
export const BROWSER: Caller = { id: 'browser', grants: ['read'] };
export const BROWSER_HEADER = 'clankie-browser';

/** Operations whose names start so are the extension's and the owner's: they reach a chat's bridge, and its grants. */
export const BROWSER_ONLY_PREFIX = 'browser.';

export const CLIENT_NAME = {
  pattern: /^[A-Za-z0-9][\w.-]{0,63}$/,
  rule: 'A name has up to 64 letters, digits, dots, dashes and underscores',
};

/** Set in the captain's shell. It can only take grants away, so it is no secret. */
export const CALLER_VARIABLE = 'CLANKIE_CAPTAIN_TURN';
export const CALLER_HEADER = 'clankie-captain-turn';

export function requireGrant(caller: Caller, grant: Grant, what: string): void {
  if (!caller.grants.includes(grant)) throw new ClankieError('forbidden', `${what} needs the "${grant}" grant.`);
}
