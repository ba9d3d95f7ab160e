import { StringDecoder } from 'node:string_decoder';
import { limits } from '../../core/limits.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { CapturedOutput } from '../programs.ts';
import { MAX_OUTPUT, programCommand, type Runner, type RunOptions, runKeepingTail, shellCommand } from '../runner.ts';
import { joinPath, type SshConnection } from './connection.ts';
import { escapeBytes, shellWords } from './script.ts';
import { runLeased, startSession } from './session.ts';

/** `current` gives the connection, or throws while there is none. */
export function remoteRunner(current: () => SshConnection): Runner {
  return {
    async run(cwd, argv, options = {}) {
      const connection = current();
      const env = { ...(options.like && { PATH: await readLoginPath(connection) }), ...options.env };
      return captureRemote(connection, cwd, programCommand(argv, options), { ...options, env });
    },

    async shell(cwd, command, seconds, parent, options = {}) {
      const connection = current();
      const path = await readLoginPath(connection);
      return runKeepingTail(seconds, parent, (signal, take) =>
        runLeased(connection, shellCommand(command, options), { cwd, path, signal }, take),
      );
    },

    async findFirst(programs) {
      const connection = current();
      for (const program of programs)
        if (await findRemoteProgram(connection, program, connection.remote.path)) return program;
      return connection.loginShell.findFirst(programs);
    },
  };
}

/** Runs a program to its end. Once begun there, it finishes whatever becomes of the link. */
export function captureRemote(
  connection: SshConnection,
  cwd: string,
  argv: string[],
  { input = '', env = {}, most = MAX_OUTPUT }: RunOptions = {},
  seconds: number = limits.gitSeconds,
): Promise<CapturedOutput> {
  const command = shellWords('env', ...Object.entries(env).map((pair) => pair.join('=')), ...argv);
  // The input is part of the script, so that a program never takes a dead link for the end of it.
  const script = `cd ${shellWords(cwd)} || exit 127; printf %b ${shellWords(escapeBytes(input))} 2>/dev/null | ${command}`;
  const full = new AbortController();
  const decoder = new StringDecoder();
  let output = '';
  const take = (data: Buffer) => {
    output += decoder.write(data);
    if (output.length > most) full.abort();
  };
  return connection.slots.use(async () => {
    const { exitCode, problem } = await withDeadline(
      seconds * 1000,
      full.signal,
      (signal) => startSession(connection, script, signal, take).ended,
    );
    const isCut = full.signal.aborted;
    const late = exitCode === null && !isCut && `${argv[0]} did not end within ${seconds} s`;
    return { exitCode, output: output.slice(0, most), problem: late || problem, isCut };
  });
}

export async function findRemoteProgram(
  connection: SshConnection,
  name: string,
  path: string,
): Promise<string | undefined> {
  const { exitCode, output } = await connection.runScript(`PATH=${shellWords(path)}; command -v ${shellWords(name)}`);
  return exitCode === 0 ? output.toString().trimEnd() : undefined;
}

/** The PATH that the owner has in a new terminal there, before that of a command. */
export const readLoginPath = async ({ loginShell, remote: facts }: SshConnection): Promise<string> =>
  joinPath(...(await loginShell.path()), facts.path);
