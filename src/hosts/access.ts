import { connect } from 'node:net';
import { codeOf } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { childEnvironment } from './environment.ts';
import { runProgram } from './programs.ts';

const PROBE_MS = 4000;

/** Why this process cannot list a folder, or null. A child tries, since macOS blocks the call to ask the user. */
export async function probeFolder(folder: string): Promise<string | null> {
  const env = childEnvironment(process.env, { set: { LC_ALL: 'C' } });
  const { ok, exitCode, problem } = await runProgram('/bin/sh', ['-c', 'ls "$0/" >/dev/null', folder], env, PROBE_MS);
  if (ok || /No such file or directory$/.test(problem)) return null;
  return exitCode === undefined ? 'no answer' : oneLine(problem.replace(/^.*: /s, ''), 200);
}

/** Why this process cannot connect, as an error code, or null. Nothing is sent. */
export function probeServer({ host, port }: { host: string; port: number }): Promise<string | null> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: PROBE_MS });
    const end = (problem: string | null) => {
      socket.destroy();
      resolve(problem);
    };
    socket.on('connect', () => end(null)).on('timeout', () => end('ETIMEDOUT'));
    socket.on('error', (error) => end(codeOf(error) ?? error.message));
  });
}
