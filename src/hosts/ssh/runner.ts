import { StringDecoder } from 'node:string_decoder';
import { limits } from '../../core/limits.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { Captured } from '../programs.ts';
import { keepEnd, MOST_OUTPUT, programCommand, type Runner, type RunOptions, shellCommand } from '../runner.ts';
import { type Connection, joinPath } from './connection.ts';
import { escapeBytes, words } from './script.ts';
import { runLeased, startSession } from './session.ts';

/** `current` gives the connection, or throws while there is none. */
export function remoteRunner(current: () => Connection): Runner {
  return {
    async run(cwd, argv, options = {}) {
      const connection = current();
      const env = { ...(options.like && { PATH: await readLoginPath(connection) }), ...options.env };
      return capture(connection, cwd, programCommand(argv, options), { ...options, env });
    },

    async shell(cwd, command, seconds, parent, options = {}) {
      const connection = current();
      const path = await readLoginPath(connection);
      return keepEnd(seconds, parent, (signal, take) =>
        runLeased(connection, shellCommand(command, options), { cwd, path, signal }, take),
      );
    },

    async findFirst(programs) {
      const connection = current();
      for (const program of programs) if (await findProgram(connection, program, connection.facts.path)) return program;
      return connection.loginShell.findFirst(programs);
    },
  };
}

/** Runs a program to its end. Once begun there, it finishes whatever becomes of the link. */
export function capture(
  connection: Connection,
  cwd: string,
  argv: string[],
  { input = '', env = {}, most = MOST_OUTPUT }: RunOptions = {},
  seconds: number = limits.gitSeconds,
): Promise<Captured> {
  const command = words('env', ...Object.entries(env).map((pair) => pair.join('=')), ...argv);
  // The input is part of the script, so that a program never takes a dead link for the end of it.
  const script = `cd ${words(cwd)} || exit 127; printf %b ${words(escapeBytes(input))} 2>/dev/null | ${command}`;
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

export async function findProgram(connection: Connection, name: string, path: string): Promise<string | undefined> {
  const { exitCode, output } = await connection.ask(`PATH=${words(path)}; command -v ${words(name)}`);
  return exitCode === 0 ? output.toString().trimEnd() : undefined;
}

/** The PATH that the owner has in a new terminal there, before that of a command. */
export const readLoginPath = async ({ loginShell, facts }: Connection): Promise<string> =>
  joinPath(...(await loginShell.path()), facts.path);
