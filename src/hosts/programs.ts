import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, closeSync, constants, openSync, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { limits } from '../core/limits.ts';
import type { Environment } from './environment.ts';
import { sendSignal } from './signal.ts';

const PROBLEM_CHARACTERS = 4000;

export type ProgramResult = {
  ok: boolean;
  exitCode: number | undefined;
  stdout: string;
  stderr: string;
  problem: string;
};

/** Runs a program to its end. Failure is a value: `problem` is the program's own account, or the system's. */
export async function runProgram(
  file: string,
  args: string[],
  env: Environment,
  timeoutMs = 15_000,
): Promise<ProgramResult> {
  // A child that outlived the deadline would hold the output open, and the caller with it.
  const deadline = { timeout: timeoutMs, killDescendants: true };
  const result = await execa(file, args, { ...deadline, env, extendEnv: false, stdin: 'ignore', reject: false });
  return {
    ok: !result.failed,
    exitCode: result.exitCode,
    stdout: result.stdout ?? '',
    stderr: result.stderr ?? '',
    problem: (!result.timedOut && result.stderr?.trim()) || result.shortMessage || '',
  };
}

export type CapturedOutput = { exitCode: number | null; output: string; problem: string; isCut: boolean };

/** Runs a program in a folder, and keeps the first `most` characters of its output. Failure is a value. */
export async function captureProgram(
  file: string,
  args: string[],
  { most, seconds, ...options }: { cwd: string; env: Environment; input: string; seconds: number; most: number },
): Promise<CapturedOutput> {
  const child = execa(file, args, {
    ...options,
    maxBuffer: most,
    extendEnv: false,
    reject: false,
    stripFinalNewline: false,
    // With no terminal it cannot ask for a password, and it finishes what it began if the service ends.
    detached: true,
    cleanup: false,
  });
  // execa's own timeout would wait for a hook or an ssh that has left the group and still holds the output.
  let late: string | undefined;
  let timer = setTimeout(() => {
    late = `${file} did not end within ${seconds} s`;
    // Git removes its locks on this one.
    sendSignal(-(child.pid ?? 0), 'SIGTERM');
    timer = setTimeout(() => {
      sendSignal(-(child.pid ?? 0), 'SIGKILL');
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream?.destroy();
    }, limits.killMilliseconds);
  }, seconds * 1000);
  const result = await child;
  clearTimeout(timer);
  const problem = late ?? (result.stderr?.trim() || result.originalMessage);
  return {
    exitCode: result.exitCode ?? null,
    output: result.stdout ?? '',
    problem: problem ?? '',
    isCut: result.isMaxBuffer,
  };
}

// The pipe on descriptor 3 closes when the service lets go of it or dies, and the whole process group then ends.
const TETHER = '(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';

/** Runs a program that cannot outlive the signal or this process. Gives its exit code, or null if it was killed. */
export function runTethered(
  argv: string[],
  { cwd, env, signal }: { cwd: string; env: Environment; signal: AbortSignal },
  onOutput: (text: string) => void,
): Promise<number | null> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const child = spawn('/bin/sh', ['-c', `${TETHER} 2>&1`, 'sh', ...argv], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore', 'pipe'],
    });
    const cut = () => child.stdio[3]?.destroy();
    signal.addEventListener('abort', cut);
    child.stdio[3]?.on('error', () => {});
    child.stdout?.setEncoding('utf8').on('data', onOutput);
    child.on('error', reject).on('close', resolve);
    child.on('exit', () => {
      signal.removeEventListener('abort', cut);
      cut();
      // A daemon that has left the group could hold the output open for ever.
      setTimeout(() => child.stdout?.destroy(), 1000).unref();
    });
  });
}

/** Starts a program to talk to, likewise. The signal also closes its pipes, which it may have handed to another. */
export function startTethered(argv: string[], env: Environment, signal: AbortSignal) {
  const stdio = Array(4).fill('pipe');
  const child = spawn('/bin/sh', ['-c', TETHER, 'sh', ...argv], { cwd: '/', env, detached: true, stdio });
  const cut = () => child.stdio.map((stream) => stream?.destroy());
  for (const stream of child.stdio) stream?.on('error', () => {});
  signal.addEventListener('abort', cut);
  if (signal.aborted) cut();
  child.on('exit', () => child.stdio[3]?.destroy());
  const closed = new Promise<unknown>((resolve) => child.on('error', resolve).on('close', resolve));
  const { stdin, stdout, stderr } = child;
  return { stdin, stdout, stderr, closed: closed.finally(() => signal.removeEventListener('abort', cut)) };
}

/** Gives the program this terminal until it ends, and returns its exit code. */
export async function runInTerminal(file: string, args: string[], env: Environment): Promise<number> {
  const { exitCode } = await execa(file, args, { env, extendEnv: false, stdio: 'inherit', reject: false });
  return exitCode ?? 1;
}

export type DetachedProcess = { ending(): string | undefined };

/** Starts a program in a session of its own, so that it outlives this process. Its stderr replaces `errorLog`. */
export function startDetached(
  file: string,
  args: string[],
  { env, cwd, errorLog }: { env: Environment; cwd: string; errorLog: string },
): DetachedProcess {
  const errors = openSync(
    errorLog,
    constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_APPEND,
    0o600,
  );
  const child = spawn(file, args, { env, cwd, detached: true, stdio: ['ignore', 'ignore', errors] });
  closeSync(errors);
  let ending: string | undefined;
  child.on('error', (error) => {
    ending = error.message;
  });
  child.on('exit', (code, signal) => {
    ending = signal ? `signal ${signal}` : `exit code ${code}`;
  });
  child.unref();
  return { ending: () => ending };
}

export type StreamResult = { exitCode: number | null; problem: string; isTimedOut: boolean };
type StreamOptions = { env: Environment; cwd: string; timeoutMs: number; signal?: AbortSignal };

/**
 * Hands a program's output over as it comes, so that none need be held. The program is ended when `take` returns true,
 * at the deadline, or when the signal aborts, and its exit code is then null, as it is when it could not start.
 */
export function streamProgram(
  [file = '', ...args]: string[],
  { env, cwd, timeoutMs, signal }: StreamOptions,
  take: (chunk: Buffer) => unknown,
): Promise<StreamResult> {
  return new Promise((resolve, reject) => {
    // In a session of its own it has no terminal to take over or to ask a question on.
    const child = spawn(file, args, { env, cwd, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    let problem = '';
    const end = (exitCode: number | null, isTimedOut = false) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
      if (child.pid) child.kill('SIGKILL');
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
      resolve({ exitCode, problem: problem.trim(), isTimedOut });
    };
    const stop = () => end(null);
    const timer = setTimeout(() => end(null, true), timeoutMs);
    signal?.addEventListener('abort', stop);
    child.on('close', (exitCode) => end(exitCode));
    child.on('error', (error) => {
      problem = error.message;
      stop();
    });
    child.stderr?.setEncoding('utf8').on('data', (text) => {
      if (problem.length < PROBLEM_CHARACTERS) problem += text;
    });
    child.stdout?.on('data', (chunk) => {
      try {
        if (!child.stdout.destroyed && take(chunk) === true) stop();
      } catch (error) {
        reject(error);
        stop();
      }
    });
  });
}

export type ProcessExit = { exit_code: number | null; signal: string | null };

/** Starts a program as the leader of a new process group, writing to two open files. Rejects if it cannot start. */
export async function startGroup(
  [file = '', ...args]: string[],
  { cwd, output }: { cwd: string; output: number[] },
): Promise<{ pid: number; exited: Promise<ProcessExit> }> {
  const child = spawn(file, args, { cwd, detached: true, stdio: ['ignore', ...output] });
  const exited = new Promise<ProcessExit>((resolve) =>
    child.on('exit', (exit_code, signal) => resolve({ exit_code, signal })),
  );
  await once(child, 'spawn');
  return { pid: child.pid as number, exited };
}

/** Looks on PATH, then in `alsoIn`. */
export function findProgram(name: string, env: NodeJS.ProcessEnv, alsoIn: string[] = []): string | undefined {
  const folders = [...(env.PATH ?? '').split(delimiter), ...alsoIn].filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where installers put programs. A service's PATH has none of these. */
export function commonBinFolders(home: string): string[] {
  const own = ['.local/bin', 'bin', '.cargo/bin', '.local/share/mise/shims', '.nix-profile/bin'];
  const shared = [
    '/opt/homebrew/bin',
    '/usr/local/bin',
    '/home/linuxbrew/.linuxbrew/bin',
    '/run/current-system/sw/bin',
  ];
  return [...own.map((folder) => join(home, folder)), ...shared];
}
