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
import { reconnectDelay } from './backoff.ts';
import { connectToHerdr, findSession, type HerdrConnection } from './connect.ts';
import type { Machine, MachineFolders, MachineLink, MachineProfile } from './machine.ts';

/** A machine, and the loop that keeps its one connection. */
export class RemoteMachine implements Machine {
  profile: MachineProfile;
  readonly socket: string;
  readonly signal: AbortSignal;
  readonly herdr: Herdr;
  readonly host: Host;
  readonly runner = remoteRunner(() => this.#current().connection);
  readonly linkChanged = new Topic();
  readonly #tried = new Topic();
  readonly #hurried = new Topic();
  readonly #folder: string;
  #link: MachineLink = { state: 'connecting', epoch: 0, since: Date.now(), fault: null };
  #reached: HerdrConnection | undefined;
  #isDoubting = false;

  /** `folder` is from `makeSocketFolder`. Nothing is tried until `keepConnected`. */
  constructor(profile: MachineProfile, folder: string, signal: AbortSignal) {
    this.profile = profile;
    this.signal = signal;
    this.#folder = folder;
    this.socket = join(folder, shortHash(profile.id));
    this.herdr = new Herdr(this.socket, (error) => this.#explain(error));
    const connection = () => this.#current().connection;
    this.host = { ...remoteHost(connection), watch: remoteWatch(connection, signal) };
  }

  link(): MachineLink {
    return this.#link;
  }

  folders(): MachineFolders {
    const { home, stateHome } = this.#current().connection.remote;
    // Apart from the state of a Clankie that may run there too.
    const state = posix.join(stateHome, 'clankie-remote');
    return { home, state, worktrees: posix.join(state, 'worktrees'), archive: posix.join(state, 'attic') };
  }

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
    return { name, call: (...args) => call(...args).catch((error) => Promise.reject(this.#explain(error))) };
  }

  /** If it is not up, cuts the pause short and waits for the end of a try. */
  async tryNow(signal: AbortSignal): Promise<void> {
    if (this.#link.state === 'up') return;
    this.#hurried.publish();
    await withDeadline(limits.machineConnectSeconds * 2000, AbortSignal.any([signal, this.signal]), (scope) =>
      this.#tried.next(scope),
    );
  }

  async keepConnected(): Promise<void> {
    for (let failures = 0; !this.signal.aborted; failures++) {
      try {
        ensureSocketFolder(this.#folder);
        const reached = await connectToHerdr(this.profile, this.#folder, this.signal);
        const upAt = performance.now();
        await this.#use(reached);
        // A link that drops as soon as it is made must not be made again at full speed.
        if (performance.now() - upAt > limits.machineRetrySeconds * 1000) failures = 0;
        else failures = Math.min(failures, 3);
      } catch (error) {
        this.#become('down', toFault(error));
      }
      const pauseMs = reconnectDelay(failures, this.#link.fault?.kind);
      await withDeadline(pauseMs, this.signal, (scope) => this.#hurried.next(scope));
    }
  }

  async #use(reached: HerdrConnection): Promise<void> {
    const { connection } = reached;
    try {
      if (connection.closed.aborted) return;
      symlinkSync(connection.socket, this.socket);
      const closing = once(connection.closed, 'abort');
      this.#reached = reached;
      this.#become('up', null);
      await closing;
    } finally {
      connection.close();
      this.#reached = undefined;
      rmSync(this.socket, { force: true });
      this.#become('down', connection.fault);
    }
  }

  #become(state: MachineLink['state'], fault: MachineFault | null): void {
    const before = this.#link;
    if (state !== before.state || fault?.message !== before.fault?.message) {
      const epoch = before.epoch + (state === 'up' ? 1 : 0);
      this.#link = { state, epoch, since: state === before.state ? before.since : Date.now(), fault };
      if (!this.signal.aborted) this.linkChanged.publish();
    }
    this.#tried.publish();
  }

  #current(): HerdrConnection {
    if (this.#reached && !this.#reached.connection.closed.aborted) return this.#reached;
    throw unreachableError(this.#whyDown(), false);
  }

  #whyDown(): MachineFault {
    const fault = this.#link.fault ?? connectionLostFault(this.profile.target);
    return this.#link.state === 'connecting'
      ? { ...fault, message: `${this.profile.target} has not answered yet.` }
      : fault;
  }

  /** The socket's own account would be of this computer. */
  #explain(error: unknown): unknown {
    if (!(error instanceof ClankieError) || error.code !== 'herdr_unreachable') return error;
    const { sent } = error.details;
    // Something has swept the socket away, and only a new connection makes another.
    if (!existsSync(this.socket)) this.#reached?.connection.close();
    else if (this.#reached && codeOf(error.cause) !== 'ENOENT') {
      void this.#doubtSession(this.#reached);
      const message = error.message.replace('herdr', `herdr on ${this.profile.target}`);
      return new ClankieError('herdr_unreachable', message, { hint: 'Run `clankie doctor`.', sent });
    }
    const { kind, message, hint } = this.#whyDown();
    return new ClankieError('herdr_unreachable', message, { hint, fault: kind, sent });
  }

  /** A forward stays open when the server behind it has gone, and each call would then count as sent. */
  async #doubtSession({ connection, program }: HerdrConnection): Promise<void> {
    if (this.#isDoubting) return;
    this.#isDoubting = true;
    const fault = await findSession(connection, program, this.profile).then(() => undefined, toFault);
    if (fault?.kind === 'no_session') connection.close(fault);
    this.#isDoubting = false;
  }
}
