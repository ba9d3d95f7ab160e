import { rmSync } from 'node:fs';
import { backoffDelay } from '../core/backoff.ts';
import { messageOf } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { oneLine, shellQuote } from '../core/text.ts';
import { parseSessions } from '../herdr/cli.ts';
import { Herdr } from '../herdr/client.ts';
import { SshConnection } from '../hosts/ssh/connection.ts';
import { type FaultKind, toFault, unreachableError } from '../hosts/ssh/faults.ts';
import { captureRemote, findRemoteProgram, readLoginPath } from '../hosts/ssh/runner.ts';
import { hasBridge, serveBridge } from './bridge.ts';
import type { MachineProfile } from './profiles.ts';

/** A connection whose `socket` leads to the profile's session. `program` is the path of herdr there. */
export type HerdrConnection = Awaited<ReturnType<typeof connectToHerdr>>;

/** Logs in, finds herdr and its session, and opens a socket to it. Rejects with `machine_unreachable` and its fault. */
export async function connectToHerdr(profile: MachineProfile, folder: string, signal: AbortSignal) {
  const connection = await SshConnection.open(profile.target, folder, signal);
  try {
    const program = await findHerdr(connection);
    return { connection, program, ...(await openSocket(connection, program, profile)) };
  } catch (error) {
    const fault = connection.closed.aborted ? connection.fault : toFault(error);
    connection.close(fault);
    throw unreachableError(fault, false);
  }
}

async function findHerdr(connection: SshConnection): Promise<string> {
  const program =
    (await findRemoteProgram(connection, 'herdr', connection.remote.path)) ??
    (await findRemoteProgram(connection, 'herdr', await readLoginPath(connection)));
  if (program) return program;
  throw failure('no_herdr', `herdr is not installed on ${connection.route.target}.`, 'Install herdr there.');
}

/** Gives the session's socket there. Clankie never starts a server on another machine. */
export async function findSession(connection: SshConnection, program: string, { session, target }: MachineProfile) {
  const argv = [program, 'session', 'list', '--json'];
  const { exitCode, output, problem } = await captureRemote(connection, '/', argv, {}, limits.machineSilenceSeconds);
  if (exitCode !== 0)
    throw failure('no_herdr', `${program} does not work on ${target}: ${oneLine(problem, 200)}`, 'Repair herdr there.');
  const running = parseSessions(output, program).filter((each) => each.running);
  const own = running.find(({ name }) => name === session);
  if (own) return own.socket_path;
  const others = running.length > 0 ? ` These are: ${oneLine(running.map(({ name }) => name).join(', '), 200)}.` : '';
  const hint = `Run \`herdr --session ${shellQuote(session)}\` there, or add the machine with another --session.`;
  throw failure('no_session', `No herdr session "${session}" is running on ${target}.${others}`, hint);
}

// A forwarded call costs an SSH channel. A bridged call costs a session and a login shell, so it is the fallback.
async function openSocket(connection: SshConnection, program: string, profile: MachineProfile) {
  const { target, session } = profile;
  const socket = await findSession(connection, program, profile);
  const herdr = new Herdr(connection.socket);
  try {
    await connection.forward(socket);
    return { via: 'forward' as const, version: (await herdr.version()).version };
  } catch (error) {
    if (messageOf(error).includes('did not answer'))
      throw failure('no_session', `herdr session "${session}" on ${target} does not answer.`, 'Look at herdr there.');
    if (!(await hasBridge(connection, program, session))) {
      const hint = 'Allow stream-local forwarding in its sshd, or install herdr 0.9.1 or later there.';
      throw failure('no_forwarding', `${target} does not forward herdr's socket, and its herdr has no bridge.`, hint);
    }
  }
  rmSync(connection.socket, { force: true });
  await serveBridge(connection, program, session);
  return { via: 'bridge' as const, version: (await herdr.version()).version };
}

const failure = (kind: FaultKind, message: string, hint: string) => unreachableError({ kind, message, hint }, false);

const FIRST_MS = 500;
// Key faults need a person to fix them, and a host may ban a client that keeps failing to log in.
const FIRST_FOR_KEYS_MS = 30_000;
const KEY_FAULTS: FaultKind[] = ['key_refused', 'host_key_changed', 'host_key_unknown'];

/** The delay after `failures` in a row, with jitter, so that machines lost together are not retried together. */
export function reconnectDelay(failures: number, kind: FaultKind | undefined, random = Math.random()): number {
  const isForKeys = kind !== undefined && KEY_FAULTS.includes(kind);
  const longest = (isForKeys ? limits.machineKeyRetrySeconds : limits.machineRetrySeconds) * 1000;
  return (backoffDelay(failures, { first: isForKeys ? FIRST_FOR_KEYS_MS : FIRST_MS, longest }) * (1 + random)) / 2;
}
