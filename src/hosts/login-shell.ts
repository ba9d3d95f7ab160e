import { homedir, userInfo } from 'node:os';
import { limits } from '../core/limits.ts';
import { withDeadline } from '../core/waiting.ts';
import type { Environment } from './environment.ts';
import { runTethered } from './programs.ts';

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
type Run = (argv: string[], signal: AbortSignal, onOutput: (text: string) => void) => Promise<unknown>;

/** Queries the owner's login shell, local or remote, which may be fish or tcsh. */
export class LoginShell {
  readonly #run: Run;
  #path: Promise<string[]> | undefined;

  constructor(run: Run) {
    this.#run = run;
  }

  /** The shell's PATH, or empty if it gives none. Read once, when first needed. */
  path(): Promise<string[]> {
    this.#path ??= this.#query(`/bin/sh -c 'echo "clankie-path=$PATH"'`, /(?<=^clankie-path=).+/m).then(
      ([path]) => path?.split(':') ?? [],
      (error) => {
        this.#path = undefined;
        throw error;
      },
    );
    return this.#path;
  }

  /**
   * The first of these programs that the shell would run, as a file, an alias or a function. Names must need no
   * quoting.
   */
  async findFirst(programs: string[]): Promise<string | undefined> {
    // fish's `command -v` passes over functions, and tcsh has no `type`.
    const tests = programs.flatMap((name) =>
      ['type', 'which'].map((command) => `${command} ${name} >/dev/null && echo clankie-found=${name}`),
    );
    const [found] = await this.#query(tests.join('; '), /(?<=^clankie-found=).+/m);
    return found;
  }

  /** Profiles print all sorts of things, so the answer is picked out by its prefix. */
  async #query(line: string, answer: RegExp): Promise<string[]> {
    for (const invocation of INVOCATIONS) {
      const finished = new AbortController();
      let output = '';
      await withDeadline(limits.loginShellSeconds * 1000, finished.signal, (signal) =>
        this.#run(['/bin/sh', '-c', invocation, 'sh', `echo; ${line}; echo ${END}`], signal, (text) => {
          output = (output + text).slice(-KEPT_CHARACTERS);
          if (output.includes(`\n${END}\n`)) finished.abort();
        }),
      );
      const found = answer.exec(output);
      if (found) return found;
    }
    return [];
  }
}

export function localLoginShell(env: Environment): LoginShell {
  const options = { cwd: env.HOME ?? homedir(), env: { ...env, SHELL: env.SHELL || accountShell() } };
  // With no home folder to start in, there is no answer.
  return new LoginShell((argv, signal, onOutput) =>
    runTethered(argv, { ...options, signal }, onOutput).catch(() => {}),
  );
}

function accountShell(): string {
  try {
    return userInfo().shell || '/bin/sh';
  } catch {
    // A container's user may have no account.
    return '/bin/sh';
  }
}
