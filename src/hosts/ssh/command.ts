import { createHash } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { childEnvironment } from '../environment.ts';
import { BOOTSTRAP } from './script.ts';

// ssh puts the user and the host into a ProxyCommand as they are, so neither may look like an option or like shell.
export const sshTargetSchema = z
  .string()
  .max(255)
  .regex(
    /^(ssh:\/\/)?(\w[\w.@+-]*@)?[\w[][\w.:%+[\]-]*$/,
    'a target is HOST, USER@HOST or ssh://USER@HOST:PORT, and options belong in ~/.ssh/config',
  );

const KEEP_ALIVES = 3;
// A socket's path has about 104 bytes, and ssh first binds its control socket under a name that is 17 longer.
const SHORT_FOLDER = /^[\w./-]{1,70}$/;

// These undo what the owner may have set up for logging in by hand. Nothing here touches keys or host-key checks.
const OPTIONS = [
  'BatchMode=yes',
  'ControlPersist=no',
  'ClearAllForwardings=yes',
  'RemoteCommand=none',
  'PermitLocalCommand=no',
  'StreamLocalBindMask=0177',
  'LogLevel=ERROR',
  `ConnectTimeout=${limits.machineConnectSeconds / 2}`,
  `ServerAliveInterval=${limits.machineSilenceSeconds / KEEP_ALIVES}`,
  `ServerAliveCountMax=${KEEP_ALIVES - 1}`,
];
const SINCE_8_7 = ['SessionType=default', 'StdinNull=no', 'ForkAfterAuthentication=no'];

export type SshRoute = { target: string; control: string; isOldSsh: boolean };

/** `master` logs in and shares its connection. `session` uses that, or logs in again if sshd refuses a session. */
export function sshCommand({ target, control, isOldSsh }: SshRoute, role: 'master' | 'session'): string[] {
  const options = [`ControlMaster=${role === 'master' ? 'yes' : 'no'}`, ...OPTIONS, ...(isOldSsh ? [] : SINCE_8_7)];
  return ['ssh', '-Tax', '-S', control, ...options.flatMap((option) => ['-o', option]), '--', target, BOOTSTRAP];
}

export const isOldSsh = (stderr: string): boolean => /Bad configuration option: sessiontype/i.test(stderr);

// BatchMode does not reach the ssh that a ProxyJump starts.
export const sshEnvironment = () => childEnvironment(process.env, { set: { SSH_ASKPASS_REQUIRE: 'never' } });

/** An empty, private folder for sockets: `wanted`, or one in /tmp if that path is too long or unusual. */
export function makeSocketFolder(wanted: string): string {
  const folder = SHORT_FOLDER.test(wanted) ? wanted : `/tmp/clankie-${process.getuid?.()}-${shortHash(wanted)}`;
  ensureSocketFolder(folder);
  for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true, force: true });
  return folder;
}

/** Recreates the folder if it has gone, as when /tmp is cleaned. */
export function ensureSocketFolder(folder: string): void {
  mkdirSync(folder, { mode: 0o700, recursive: true });
  const found = lstatSync(folder);
  if (found.uid !== process.getuid?.() || !found.isDirectory())
    throw new ClankieError('file_error', `${folder} is not a folder of your own, so no socket is put there.`);
  chmodSync(folder, 0o700);
}

export const shortHash = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 12);
