import { homedir, userInfo } from 'node:os';
import { limits } from '../core/limits.ts';
import { withDeadline } from '../core/waiting.ts';
import type { Environment } from './environment.ts';
import { type OnOutput, runTethered } from './programs.ts';

// Version managers are mostly set up for interactive shells alone, but such a profile may start tmux, or hang.
// tcsh takes `-l` only as its one argument, and bash reads .bashrc only without it.
const INVOCATIONS = [
  'exec "$SHELL" -i -l -c "$1"',
  '"$SHELL" -l -c "$1" || echo "$1" | "$SHELL" -l',
  'exec "$SHELL" -i -c "$1"',
];
const END = 'clankie-has-asked';
const KEPT_CHARACTERS = 100_000;

/** Runs a program in the owner's home until the signal aborts. */
type Run = (argv: string[], signal: AbortSignal, onOutput: OnOutput) => Promise<unknown>;

export type LoginShell = ReturnType<typeof createLoginShell>;

/** Queries the owner's login shell, local or remote, which may be fish or tcsh. */
export function createLoginShell(run: Run) {
  let cachedPath: Promise<string[]> | undefined;

  /** Profiles print all sorts of things, so the answer is picked out by its prefix. */
  async function query(line: string, answer: RegExp): Promise<string | undefined> {
    for (const invocation of INVOCATIONS) {
      const finished = new AbortController();
      let output = '';
      await withDeadline(limits.loginShellSeconds * 1000, finished.signal, (signal) =>
        run(['/bin/sh', '-c', invocation, 'sh', `echo; ${line}; echo ${END}`], signal, (text) => {
          output = (output + text).slice(-KEPT_CHARACTERS);
          if (output.includes(`\n${END}\n`)) finished.abort();
        }),
      );
      const found = answer.exec(output);
      if (found) return found[0];
    }
    return undefined;
  }

  return {
    /** The shell's PATH, or empty if it gives none. Read once, when first needed. */
    path(): Promise<string[]> {
      cachedPath ??= query(`/bin/sh -c 'echo "clankie-path=$PATH"'`, /(?<=^clankie-path=).+/m).then(
        (path) => path?.split(':') ?? [],
        (error) => {
          cachedPath = undefined;
          throw error;
        },
      );
      return cachedPath;
    },

    /** The first program that the shell would run, as a file, an alias or a function. Names must need no quoting. */
    findFirst(programs: string[]): Promise<string | undefined> {
      // fish's `command -v` passes over functions, and tcsh has no `type`.
      const tests = programs.flatMap((name) =>
        ['type', 'which'].map((command) => `${command} ${name} >/dev/null && echo clankie-found=${name}`),
      );
      return query(tests.join('; '), /(?<=^clankie-found=).+/m);
    },
  };
}

export function localLoginShell(env: Environment): LoginShell {
  const options = { cwd: env.HOME ?? homedir(), env: { ...env, SHELL: env.SHELL || accountShell() } };
  // With no home folder to start in, there is no answer.
  const run: Run = (argv, signal, onOutput) => runTethered(argv, { ...options, signal }, onOutput).catch(() => {});
  return createLoginShell(run);
}

function accountShell(): string {
  try {
    return userInfo().shell || '/bin/sh';
  } catch {
    // A container's user may have no account.
    return '/bin/sh';
  }
}
