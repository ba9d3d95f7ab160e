import type { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { limits } from '../../core/limits.ts';
import { onAbortUntil } from '../../core/waiting.ts';
import { startTethered } from '../programs.ts';
import { sshCommand, sshEnvironment } from './command.ts';
import type { SshConnection } from './connection.ts';
import { connectionLostFault, unreachableError } from './faults.ts';
import { StreamMarkers, shellWords, toBootstrapLine } from './script.ts';

const PROBLEM_BYTES = 16_000;
const BEATS = 5;
const LAPSED = 'clankie-lease-lapsed';

/** `exitCode` is null if the signal ended it. `problem` is its stderr. */
export type SessionResult = { exitCode: number | null; problem: string };

/**
 * Runs a script in a session of its own. Its exit status comes in a mark, since ssh's own 255 could mean anything:
 * with no mark the link has failed, and `ended` rejects.
 */
export function startSession(
  connection: SshConnection,
  script: string,
  signal: AbortSignal,
  onOutput: (data: Buffer) => void,
): { stdin: Writable; ended: Promise<SessionResult> } {
  if (connection.closed.aborted) throw unreachableError(connection.fault, false);
  const over = new AbortController();
  const end = () => over.abort();
  for (const cause of [signal, connection.closed]) onAbortUntil(cause, over.signal, end);
  if (signal.aborted) end();
  const ssh = startTethered(sshCommand(connection.route, 'share'), sshEnvironment(), over.signal);

  const marks = new StreamMarkers();
  const statuses: string[] = [];
  const between = (take: (data: Buffer) => void) => {
    let isInside = false;
    return marks.split(
      (data) => isInside && !over.signal.aborted && take(data),
      (word) => {
        isInside = word === 'begin';
        if (!isInside && statuses.push(word) === 2) end();
      },
    );
  };
  let problem = Buffer.alloc(0);
  ssh.stdout.on('data', between(onOutput));
  ssh.stderr.on(
    'data',
    between((data) => {
      problem = Buffer.concat([problem, data]).subarray(-PROBLEM_BYTES);
    }),
  );
  const mark = (word: string) => `${marks.print(word)}; ${marks.print(word)} >&2`;
  const path = `export PATH=${shellWords(connection.remote.path)}`;
  ssh.stdin.write(toBootstrapLine(`${path}; ${mark('begin')}\n(${script}\n); status=$?; ${mark('$status')}`));

  const ended = ssh.closed.then(() => {
    end();
    if (statuses.length < 2 && !signal.aborted) throw unreachableError(connection.fault, true);
    return { exitCode: statuses.length < 2 ? null : Number(statuses[0]), problem: problem.toString().trim() };
  });
  return { stdin: ssh.stdin, ended };
}

// sshd may not notice for hours that the link has died, so the group also ends when the beats on stdin stop.
const LEASE = `exec 3<&0 4>&2 </dev/null
(
  trap '' HUP INT TERM PIPE
  while :; do
    (sleep ${limits.machineSilenceSeconds}; echo ${LAPSED} >&4; kill -9 -$$) &
    read -r beat <&3 || break
    kill -9 $!; wait $!
  done
  kill -9 -$$ $$
) >/dev/null 2>&1 &
exec "$@" 2>&1 3<&- 4>&-`;

// macOS has no setsid, but its sh makes a process group without a terminal.
const IN_OWN_GROUP = 'if command -v setsid >/dev/null; then alone=setsid; else alone=; set -m; fi; $alone';

/** Like `runTethered`, on the machine: the program and all that it started end with the signal or with the link. */
export async function runLeased(
  connection: SshConnection,
  argv: string[],
  { cwd, path = connection.remote.path, signal }: { cwd: string; path?: string; signal: AbortSignal },
  onOutput: (text: string) => void,
): Promise<number | null> {
  const decoder = new StringDecoder();
  const program = shellWords('/bin/sh', '-c', LEASE, 'sh', '/usr/bin/env', `PATH=${path}`, ...argv);
  // Without the `exit`, a shell may put the program in its own place, where it gets no group.
  const script = `cd ${shellWords(cwd)} 2>&1 || exit 127; ${IN_OWN_GROUP} ${program}; exit $?`;
  const { stdin, ended } = startSession(connection, script, signal, (data) => onOutput(decoder.write(data)));
  const beating = setInterval(() => stdin.write('\n'), (limits.machineSilenceSeconds * 1000) / BEATS);
  const { exitCode, problem } = await ended.finally(() => clearInterval(beating));
  if (problem.includes(LAPSED)) throw unreachableError(connectionLostFault(connection.route.target), true);
  return exitCode;
}
