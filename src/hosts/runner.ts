import { homedir } from 'node:os';
import { limits } from '../core/limits.ts';
import { clipStart, shellQuote } from '../core/text.ts';
import { withDeadline } from '../core/waiting.ts';
import { withoutCredentials } from './credentials.ts';
import { childEnvironment, type Environment } from './environment.ts';
import type { LoginShell } from './login-shell.ts';
import { writeTagging } from './process-list.ts';
import { type CapturedOutput, captureProgram, commonBinFolders, findProgram, runTethered } from './programs.ts';

export const MAX_OUTPUT = 64_000_000;

export type RunOptions = {
  input?: string;
  env?: Environment;
  most?: number;
  /** Both give it the owner's login PATH. `check` also takes credentials away, for Git when it runs a worktree's hooks. */
  like?: 'check' | 'login';
};

export type ShellOptions = {
  /** A folder inside `cwd` to run in. The command fails if it is missing. */
  folder?: string;
  /** The credentials that it gets, by name. It gets no other. */
  keep?: readonly string[];
  /** Marks all that it starts, for `listProcesses`. */
  tag?: string;
};

/** `output` is the end of stdout and stderr together. `exitCode` is null for a command that was killed. */
export type CommandResult = { exitCode: number | null; output: string; isLate: boolean; seconds: number };

/** A computer on which programs can be run. Failure is a value. */
export type Runner = {
  run(cwd: string, argv: string[], options?: RunOptions): Promise<CapturedOutput>;
  /** A shell command. Its process group ends with it, at its time limit, with the signal, or with the service. */
  shell(
    cwd: string,
    command: string,
    seconds: number,
    signal: AbortSignal,
    options?: ShellOptions,
  ): Promise<CommandResult>;
  /** The first of some programs, named by plain words, that a shell of the owner's would find. */
  findFirst(programs: string[]): Promise<string | undefined>;
};

/** `given` and `alwaysKept` are read at each use. */
export function localRunner(
  given: Environment,
  ownFolder: string,
  login: LoginShell,
  alwaysKept: () => readonly string[] = () => [],
): Runner {
  const home = given.HOME ?? homedir();
  const plain = () =>
    childEnvironment(given, { socket: given.HERDR_SOCKET_PATH, keep: 'all', pathLast: commonBinFolders(home) });
  return {
    async run(cwd, argv, options = {}) {
      const { input = '', most = MAX_OUTPUT, like } = options;
      const [file = '', ...args] = programCommand(argv, options, alwaysKept());
      const env = { ...plain(), ...(like && { PATH: await pathWithLogin(plain(), ownFolder, login) }), ...options.env };
      return captureProgram(file, args, { cwd, env, input, most, seconds: limits.gitSeconds });
    },

    async shell(cwd, command, seconds, parent, options = {}) {
      const keep = [...alwaysKept(), ...(options.keep ?? [])];
      // `given` has no model provider's key, and one may be asked for.
      const asked = Object.fromEntries(Object.entries(process.env).filter(([name]) => keep.includes(name)));
      const env = { ...(asked as Environment), ...plain(), PATH: await pathWithLogin(plain(), ownFolder, login) };
      const argv = shellCommand(command, { ...options, keep });
      return runKeepingTail(seconds, parent, (signal, take) => runTethered(argv, { cwd, env, signal }, take));
    },

    findFirst: async (programs) =>
      programs.find((program) => findProgram(program, plain())) ?? login.findFirst(programs),
  };
}

/** What runs a program on any machine. Git needs the SSH agent to sign a commit. */
export const programCommand = (argv: string[], { like, env = {} }: RunOptions, keep: readonly string[] = []) =>
  like === 'check' ? withoutCredentials(argv, ['SSH_AUTH_SOCK', ...Object.keys(env), ...keep]) : argv;

/** What runs a shell command on any machine: in bash, or in sh where there is none. */
export function shellCommand(command: string, { folder, keep, tag }: ShellOptions): string[] {
  const steps = [...(tag ? [writeTagging(tag)] : []), ...(folder ? [`cd ${shellQuote(`./${folder}`)} || exit`] : [])];
  const choose = 'shell=$(command -v bash) || shell=/bin/sh; exec "$shell" -c "$1" "$shell" "$2"';
  return withoutCredentials(['/bin/sh', '-c', choose, 'sh', [...steps, 'exec "$0" -c "$1"'].join('; '), command], keep);
}

/** `ownFolder` stays first, so that `clankie` is this Clankie. */
export const pathWithLogin = async (env: Environment, ownFolder: string, login: LoginShell): Promise<string> =>
  childEnvironment(env, { pathFirst: [ownFolder, ...(await login.path())] }).PATH as string;

/** Times a command, ends it at its limit, and keeps the end of what it prints. */
export function runKeepingTail(
  seconds: number,
  parent: AbortSignal,
  run: (signal: AbortSignal, take: (text: string) => void) => Promise<number | null>,
): Promise<CommandResult> {
  return withDeadline(seconds * 1000, parent, async (signal) => {
    const startedAt = performance.now();
    let output = '';
    const exitCode = await run(signal, (text) => {
      output = (output + text).slice(-2 * limits.outputCharacters);
    });
    return {
      exitCode,
      output: clipStart(output, limits.outputCharacters),
      isLate: exitCode === null && signal.aborted,
      seconds: Math.round((performance.now() - startedAt) / 100) / 10,
    };
  });
}
