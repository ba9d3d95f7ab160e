import { once } from 'node:events';
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ClankieError, codeOf } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { Topic } from '../core/topic.ts';
import { withDeadline } from '../core/waiting.ts';
import { HerdrCli } from '../herdr/cli.ts';
import { Herdr } from '../herdr/client.ts';
import { type HerdrTransport, socketTransport } from '../herdr/transport.ts';
import type { Host } from '../hosts/host.ts';
import { ensureSocketFolder, shortHash } from '../hosts/ssh/command.ts';
import { connectionLostFault, type MachineFault, toFault, unreachableError } from '../hosts/ssh/faults.ts';
import { gitRemote } from '../hosts/ssh/git.ts';
import { remoteHost } from '../hosts/ssh/host.ts';
import { remoteRunner } from '../hosts/ssh/runner.ts';
import { runLeased } from '../hosts/ssh/session.ts';
import { remoteWatch } from '../hosts/ssh/watch.ts';
import { parseSize, SIZE_SCRIPT } from '../hosts/terminal-size.ts';
import { connectToHerdr, findSession, type HerdrConnection, reconnectDelay } from './connect.ts';
import type { MachineProfile } from './profiles.ts';

type MachineLink = {
  /** `connecting` only until the first try has ended. Later tries are made while it is `down`. */
  state: 'connecting' | 'up' | 'down';
  /** Rises with each new connection. Ids that were read in an earlier epoch must be read again. */
  epoch: number;
  /** When this state began, in epoch milliseconds. */
  since: number;
  /** Set while the link is `down`. */
  fault: MachineFault | null;
};

/**
 * A remote machine. It lasts as long as its profile, through every reconnection. While the link is not up, each call fails at
 * once with `sent: false` in the error's details, and a call that is cut in flight has `sent: true`. herdr's calls
 * fail with `herdr_unreachable`, and all else with `machine_unreachable`.
 */
export class Machine {
  profile: MachineProfile;
  /** A local path, for the functions in `src/herdr/` that take one. It is absent while the link is not up. */
  readonly socket: string;
  /** Aborts when the profile is removed or the service stops. */
  readonly signal: AbortSignal;
  readonly herdr: Herdr;
  /** `watch` polls, and calls back after a reconnection. `query` rejects if the machine has no `sqlite3`. */
  readonly host: Host;
  /** A program's own failure is a value. A failure of the link rejects, so it is never taken for an exit status. */
  readonly runner = remoteRunner(() => this.#current().connection);
  /** Fires when the link's state, epoch or fault has changed. */
  readonly linkChanged = new Topic();
  readonly #attemptEnded = new Topic();
  readonly #retryRequested = new Topic();
  readonly #folder: string;
  #link: MachineLink = { state: 'connecting', epoch: 0, since: Date.now(), fault: null };
  #active: HerdrConnection | undefined;
  #isCheckingSession = false;

  /** `folder` is from `makeSocketFolder`. Nothing is tried until `keepConnected`. */
  constructor(profile: MachineProfile, folder: string, signal: AbortSignal) {
    this.profile = profile;
    this.signal = signal;
    this.#folder = folder;
    this.socket = join(folder, shortHash(profile.id));
    this.herdr = new Herdr(this.socket, (error) => this.#mapError(error));
    const connection = () => this.#current().connection;
    this.host = { ...remoteHost(connection), watch: remoteWatch(connection, signal) };
  }

  link(): MachineLink {
    return this.#link;
  }

  /** `state` is Clankie's folder on the machine, and need not exist yet. */
  folders() {
    const { home, stateHome } = this.#current().connection.remote;
    // Apart from the state of a Clankie that may run there too.
    const state = posix.join(stateHome, 'clankie-remote');
    return { home, state, worktrees: posix.join(state, 'worktrees'), archive: posix.join(state, 'attic') };
  }

  /** Runs herdr's program on the profile's session, like `runTethered`. */
  async runHerdr(args: string[], signal: AbortSignal, onOutput: (text: string) => void): Promise<number | null> {
    const { connection, program } = this.#current();
    const argv = [program, ...HerdrCli.sessionArgs(this.profile.session), ...args];
    return runLeased(connection, argv, { cwd: '/', signal }, onOutput);
  }

  async measureTerminal(pid: number) {
    return parseSize((await this.#current().connection.runScript(`set -- ${pid}; ${SIZE_SCRIPT}`)).output.toString());
  }

  gitRemote(repository: string) {
    return gitRemote(this.#current().connection, repository);
  }

  transport(): HerdrTransport {
    const { name, call } = socketTransport(`ssh/${this.profile.id}`, this.socket);
    return { name, call: (...args) => call(...args).catch((error) => Promise.reject(this.#mapError(error))) };
  }

  /** Unless the link is up, skips the back-off and waits for the next attempt to end. */
  async tryNow(signal: AbortSignal): Promise<void> {
    if (this.#link.state === 'up') return;
    this.#retryRequested.publish();
    const parent = AbortSignal.any([signal, this.signal]);
    await withDeadline(limits.machineConnectSeconds * 2000, parent, (scope) => this.#attemptEnded.next(scope));
  }

  async keepConnected(): Promise<void> {
    for (let failures = 0; !this.signal.aborted; failures++) {
      try {
        ensureSocketFolder(this.#folder);
        const active = await connectToHerdr(this.profile, this.#folder, this.signal);
        const upAt = performance.now();
        await this.#use(active);
        // A link that drops as soon as it is made must not be made again at full speed.
        if (performance.now() - upAt > limits.machineRetrySeconds * 1000) failures = 0;
        else failures = Math.min(failures, 3);
      } catch (error) {
        this.#setState('down', toFault(error));
      }
      const pauseMs = reconnectDelay(failures, this.#link.fault?.kind);
      await withDeadline(pauseMs, this.signal, (scope) => this.#retryRequested.next(scope));
    }
  }

  async #use(active: HerdrConnection): Promise<void> {
    const { connection } = active;
    try {
      if (connection.closed.aborted) return;
      symlinkSync(connection.socket, this.socket);
      const closing = once(connection.closed, 'abort');
      this.#active = active;
      this.#setState('up', null);
      await closing;
    } finally {
      connection.close();
      this.#active = undefined;
      rmSync(this.socket, { force: true });
      this.#setState('down', connection.fault);
    }
  }

  #setState(state: MachineLink['state'], fault: MachineFault | null): void {
    const before = this.#link;
    if (state !== before.state || fault?.message !== before.fault?.message) {
      const epoch = before.epoch + (state === 'up' ? 1 : 0);
      this.#link = { state, epoch, since: state === before.state ? before.since : Date.now(), fault };
      if (!this.signal.aborted) this.linkChanged.publish();
    }
    this.#attemptEnded.publish();
  }

  #current(): HerdrConnection {
    if (this.#active && !this.#active.connection.closed.aborted) return this.#active;
    throw unreachableError(this.#currentFault(), false);
  }

  #currentFault(): MachineFault {
    const fault = this.#link.fault ?? connectionLostFault(this.profile.target);
    if (this.#link.state !== 'connecting') return fault;
    return { ...fault, message: `${this.profile.target} has not answered yet.` };
  }

  /** Rewrites a socket error, which would otherwise blame this computer's herdr. */
  #mapError(error: unknown): unknown {
    if (!(error instanceof ClankieError) || error.code !== 'herdr_unreachable') return error;
    const { sent } = error.details;
    // The socket file has been deleted, and only a new connection makes another.
    if (!existsSync(this.socket)) this.#active?.connection.close();
    else if (this.#active && codeOf(error.cause) !== 'ENOENT') {
      void this.#checkSession(this.#active);
      const message = error.message.replace('herdr', `herdr on ${this.profile.target}`);
      return new ClankieError('herdr_unreachable', message, { hint: 'Run `clankie doctor`.', sent });
    }
    const { kind, message, hint } = this.#currentFault();
    return new ClankieError('herdr_unreachable', message, { hint, fault: kind, sent });
  }

  /** A forward stays open when the server behind it has gone, and each call would then count as sent. */
  async #checkSession({ connection, program }: HerdrConnection): Promise<void> {
    if (this.#isCheckingSession) return;
    this.#isCheckingSession = true;
    const fault = await findSession(connection, program, this.profile).then(() => undefined, toFault);
    if (fault?.kind === 'no_session') connection.close(fault);
    this.#isCheckingSession = false;
  }
}
