import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { rmSync } from 'node:fs';
import { join, posix } from 'node:path';
import { limits } from '../../core/limits.ts';
import { oneLine } from '../../core/text.ts';
import { onAbortUntil, startActiveTimeout } from '../../core/waiting.ts';
import { LoginShell } from '../login-shell.ts';
import { commonBinFolders, runProgram, startTethered } from '../programs.ts';
import { isOldSsh, type SshRoute, sshCommand, sshEnvironment } from './command.ts';
import {
  connectionLostFault,
  explainLoginFailure,
  type MachineFault,
  noRouteFault,
  unreachableError,
} from './faults.ts';
import { PersistentShell, type ScriptResult } from './persistent-shell.ts';
import { toBootstrapLine } from './script.ts';
import { runLeased } from './session.ts';
import { Slots } from './slots.ts';

const STDERR_CHARACTERS = 8000;
const FACTS = `printf '%s\\0' "$(uname -s)" "$HOME" "$XDG_STATE_HOME" "$PATH"`;

/** `path` is the PATH of a command that sshd starts, with the usual folders added. */
export type RemoteSystem = { system: string; home: string; stateHome: string; path: string };

/** One login. It ends with its signal, with this process, or when the machine has been silent for too long. */
export class SshConnection {
  readonly route: SshRoute;
  readonly slots = new Slots(limits.machinePrograms);
  readonly loginShell: LoginShell = new LoginShell((argv, signal, onOutput) =>
    runLeased(this, argv, { cwd: this.remote.home, signal }, onOutput),
  );
  readonly #ending = new AbortController();
  readonly closed = this.#ending.signal;
  readonly #shell: PersistentShell;
  #stderr = '';
  #facts: RemoteSystem | undefined;
  #fault: MachineFault | undefined;

  /** Rejects with `machine_unreachable`, whose `fault` says why. `folder` is from `makeSocketFolder`. */
  static async open(target: string, folder: string, signal: AbortSignal, isOld = false): Promise<SshConnection> {
    const control = join(folder, randomBytes(5).toString('hex'));
    const connection = new SshConnection({ target, control, isOldSsh: isOld }, signal);
    const waited = limits.machineConnectSeconds;
    const stop = startActiveTimeout(waited * 1000, () =>
      connection.close(noRouteFault(target, `no answer in ${waited} s`)),
    );
    try {
      await connection.#learnFacts().finally(stop);
      return connection;
    } catch {
      if (!isOld && isOldSsh(connection.#stderr)) return SshConnection.open(target, folder, signal, true);
      throw unreachableError(connection.fault, false);
    }
  }

  private constructor(route: SshRoute, signal: AbortSignal) {
    this.route = route;
    setMaxListeners(0, this.closed);
    const ssh = startTethered(sshCommand(route, 'keep'), sshEnvironment(), this.closed);
    this.#shell = new PersistentShell(
      (text) => ssh.stdin.write(text),
      (why) => this.close(connectionLostFault(route.target, why)),
    );
    ssh.stdin.write(toBootstrapLine('export LC_ALL=C TZ=UTC0; exec /bin/sh -s'));
    ssh.stdout.on('data', this.#shell.onOutput).on('end', () => this.#facts && this.close());
    ssh.stderr.setEncoding('utf8').on('data', (text) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS);
    });
    void ssh.closed.then(() => this.close(this.#facts ? undefined : explainLoginFailure(route.target, this.#stderr)));
    onAbortUntil(signal, this.closed, () => this.close());
    if (signal.aborted) queueMicrotask(() => this.close());
  }

  get remote(): RemoteSystem {
    return this.#facts as RemoteSystem;
  }

  /** Why it closed. */
  get fault(): MachineFault {
    return this.#fault ?? connectionLostFault(this.route.target);
  }

  /** The path of a socket that goes with the connection. */
  get socket(): string {
    return `${this.route.control}.s`;
  }

  /** Runs a script that only looks, and is soon done. */
  async runScript(script: string): Promise<ScriptResult> {
    if (this.closed.aborted) throw unreachableError(this.fault, false);
    return this.#shell.run(script);
  }

  /** Makes `socket` lead to one on the machine. Whether sshd allows that shows only when it is used. */
  async forward(remote: string): Promise<void> {
    // With no configuration, the owner's own forwards are not asked for too.
    const args = ['-F', '/dev/null', '-S', this.route.control, '-O', 'forward', '-L'];
    const pair = `${this.socket}:${remote.replace(/[:\\]/g, '\\$&')}`;
    const { ok, problem } = await runProgram('ssh', [...args, pair, '--', this.route.target], sshEnvironment());
    if (!ok) throw new Error(`ssh did not forward the socket: ${oneLine(problem, 200)}`);
  }

  close(fault?: MachineFault): void {
    if (this.closed.aborted) return;
    this.#fault = fault;
    for (const path of [this.route.control, this.socket]) rmSync(path, { force: true });
    this.#ending.abort();
    this.#shell.fail(unreachableError(this.fault, true));
  }

  async #learnFacts(): Promise<void> {
    await this.#shell.waitForLogin();
    const [system = '', home = '', state = '', path] = (await this.runScript(FACTS)).output.toString().split('\0');
    const stateHome = posix.isAbsolute(state) ? state : posix.join(home, '.local/state');
    this.#facts = { system, home, stateHome, path: joinPath(path, ...commonBinFolders(home), '/usr/bin:/bin') };
  }
}

/** A relative entry would run programs from whichever folder a command is in. */
export const joinPath = (...paths: (string | undefined)[]): string =>
  [...new Set(paths.join(':').split(':').filter(posix.isAbsolute))].join(':');
