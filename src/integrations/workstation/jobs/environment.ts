import { CALLER_VARIABLE, type Caller } from '../../../core/callers.ts';
import type { Log } from '../../../core/log.ts';
import type { Places } from '../../../core/places.ts';
import type { Environment } from '../../../hosts/environment.ts';
import type { LoginShell } from '../../../hosts/login-shell.ts';
import { pathWithLogin } from '../../../hosts/runner.ts';

export type JobEnvironment = (caller: Caller) => Promise<Environment>;

/** The pinned environment, with the owner's login PATH. */
export function jobEnvironment(pinned: Environment, login: LoginShell, places: Places, log: Log): JobEnvironment {
  return async ({ turnId }) => {
    if ((await login.path()).length === 0) log.warn({}, "the login shell gave no PATH, so a job gets the service's");
    const PATH = await pathWithLogin(pinned, places.bin, login);
    // `clankie` in a job of the captain's has the captain's grants, as it does in its shell.
    return { ...pinned, PATH, ...(turnId && { [CALLER_VARIABLE]: turnId }) };
  };
}
