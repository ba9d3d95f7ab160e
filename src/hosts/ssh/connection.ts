import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { rmSync } from 'node:fs';
import { join, posix } from 'node:path';
import { limits } from '../../core/limits.ts';
import { oneLine } from '../../core/text.ts';
import { onAbortUntil, startActiveTimeout } from '../../core/waiting.ts';
import { createLoginShell, type LoginShell } from '../login-shell.ts';
import { commonBinFolders, runProgram, startTethered } from '../programs.ts';
import { isOldSsh, type SshRoute, sshCommand, sshEnvironment } from './command.ts';
import type { MachineFault } from './faults.ts';
import { connectionLostFault, explainLoginFailure, noRouteFault, unreachableError } from './faults.ts';
import { createMachineQueue } from './machine-queue.ts';
import { createPersistentShell, type ScriptResult } from './persistent-shell.ts';
import { toBootstrapLine } from './script.ts';
import { runLeased } from './session.ts';

const STDERR_CHARACTERS = 8000;
const SYSTEM_SCRIPT = `printf '%s\\0' "$(uname -s)" "$HOME" "$XDG_STATE_HOME" "$PATH"`;

/** `path` is the PATH of a command that sshd starts, with the usual folders added. */
type RemoteSystem = { system: string; home: string; stateHome: string; path: string };

/** One login. It ends with its signal, with this process, or when the machine has been silent for too long. */
export class SshConnection {
  readonly route: SshRoute;
  readonly enqueue = createMachineQueue();
  readonly loginShell: LoginShell = createLoginShell((argv, signal, onOutput) =>
    runLeased(this, argv, { cwd: this.remote.home, signal }, onOutput),
  );
  readonly #closing = new AbortController();
  readonly closed = this.#closing.signal;
  readonly #shell: ReturnType<typeof createPersistentShell>;
  #stderr = '';
  #remote: RemoteSystem | undefined;
  #fault: MachineFault | undefined;

  /** Rejects with `machine_unreachable`, whose `fault` says why. `folder` is from `makeSocketFolder`. */
  static async open(target: string, folder: string, signal: AbortSignal, isOld = false): Promise<SshConnection> {
    const control = join(folder, randomBytes(5).toString('hex'));
    const connection = new SshConnection({ target, control, isOldSsh: isOld }, signal);
    const seconds = limits.machineConnectSeconds;
    const giveUp = () => connection.close(noRouteFault(target, `no answer in ${seconds} s`));
    const stop = startActiveTimeout(seconds * 1000, giveUp);
    try {
      await connection.#readSystem().finally(stop);
      return connection;
    } catch {
      if (!isOld && isOldSsh(connection.#stderr)) return SshConnection.open(target, folder, signal, true);
      throw unreachableError(connection.fault, false);
    }
  }

  private constructor(route: SshRoute, signal: AbortSignal) {
    this.route = route;
    setMaxListeners(0, this.closed);
    const ssh = startTethered(sshCommand(route, 'master'), sshEnvironment(), this.closed);
    this.#shell = createPersistentShell(
      (text) => ssh.stdin.write(text),
      (why) => this.close(connectionLostFault(route.target, why)),
    );
    ssh.stdin.write(toBootstrapLine('export LC_ALL=C TZ=UTC0; exec /bin/sh -s'));
    ssh.stdout.on('data', this.#shell.onOutput).on('end', () => this.#remote && this.close());
    ssh.stderr.setEncoding('utf8').on('data', (text) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS);
    });
    void ssh.closed.then(() => this.close(this.#remote ? undefined : explainLoginFailure(route.target, this.#stderr)));
    onAbortUntil(signal, this.closed, () => this.close());
    if (signal.aborted) queueMicrotask(() => this.close());
  }

  get remote(): RemoteSystem {
    if (!this.#remote) throw new Error('The connection was used before its login had ended.');
    return this.#remote;
  }

  get fault(): MachineFault {
    return this.#fault ?? connectionLostFault(this.route.target);
  }

  /** A local socket path that is removed when the connection closes. */
  get socket(): string {
    return `${this.route.control}.s`;
  }

  /** For short, read-only scripts. */
  async runScript(script: string): Promise<ScriptResult> {
    if (this.closed.aborted) throw unreachableError(this.fault, false);
    return this.#shell.run(script);
  }

  /** Forwards `socket` to one on the machine. Whether sshd allows that shows only on first use. */
  async forward(remote: string): Promise<void> {
    // No configuration file, so that the owner's own forwards are not requested too.
    const args = ['-F', '/dev/null', '-S', this.route.control, '-O', 'forward', '-L'];
    const pair = `${this.socket}:${remote.replace(/[:\\]/g, '\\$&')}`;
    const { ok, problem } = await runProgram('ssh', [...args, pair, '--', this.route.target], sshEnvironment());
    if (!ok) throw new Error(`ssh did not forward the socket: ${oneLine(problem, 200)}`);
  }

  close(fault?: MachineFault): void {
    if (this.closed.aborted) return;
    this.#fault = fault;
    for (const path of [this.route.control, this.socket]) rmSync(path, { force: true });
    this.#closing.abort();
    this.#shell.fail(unreachableError(this.fault, true));
  }

  async #readSystem(): Promise<void> {
    await this.#shell.waitForLogin();
    const { output } = await this.runScript(SYSTEM_SCRIPT);
    const [system = '', home = '', state = '', path] = output.toString().split('\0');
    const stateHome = posix.isAbsolute(state) ? state : posix.join(home, '.local/state');
    this.#remote = { system, home, stateHome, path: joinPath(path, ...commonBinFolders(home), '/usr/bin:/bin') };
  }
}

/** A relative entry would run programs from whichever folder a command is in. */
export const joinPath = (...paths: (string | undefined)[]): string =>
  [...new Set(paths.join(':').split(':').filter(posix.isAbsolute))].join(':');
