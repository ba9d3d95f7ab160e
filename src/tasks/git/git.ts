import { ClankieError, isDiskFull } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import type { Captured } from '../../hosts/programs.ts';
import type { Runner, RunOptions } from '../../hosts/runner.ts';

// A hook may be a file that the agent can edit, and nobody is there to give a key's passphrase.
const UNATTENDED = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'commit.gpgSign=false', 'rerere.enabled=false'];
// Looking must not take the index's lock from under the agent or the owner.
const ENVIRONMENT = { GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', GIT_EDITOR: 'true', LC_MESSAGES: 'C' };
// Git gives no cause with these, and a file that it could open but not fill has hardly any other.
const WRITE_FAILED = /unable to write (file|new.index)|couldn't write '/i;
const IDENTITY = ['-c', 'user.name=Clankie', '-c', 'user.email=clankie@localhost'];

/** Git in one folder. */
export class Git {
  readonly #runner: Runner;
  readonly folder: string;

  constructor(runner: Runner, folder: string) {
    this.#runner = runner;
    this.folder = folder;
  }

  at(folder: string): Git {
    return new Git(this.#runner, folder);
  }

  /** Failure is a value. */
  try(args: string[], options: RunOptions = {}): Promise<Captured> {
    const argv = ['git', '-C', this.folder, ...UNATTENDED.flatMap((setting) => ['-c', setting]), ...args];
    return this.#runner.run('/', argv, { ...options, env: { ...options.env, ...ENVIRONMENT } });
  }

  /** Gives the output without its last line end, or throws. */
  async run(args: string[], options?: RunOptions): Promise<string> {
    const result = await this.try(args, options);
    if (result.exitCode !== 0) throw gitFailure(args, result);
    return result.output.replace(/\n$/, '');
  }

  /** For a question, which Git answers "no" with exit code 1. Any other failure throws. */
  async ask(args: string[]): Promise<string | undefined> {
    const result = await this.try(args);
    if (result.exitCode !== 0 && result.exitCode !== 1) throw gitFailure(args, result);
    return result.exitCode === 0 ? result.output.replace(/\n$/, '') : undefined;
  }

  async list(args: string[]): Promise<string[]> {
    return (await this.run(args)).split('\0').filter(Boolean);
  }

  resolve(name: string): Promise<string | undefined> {
    return this.ask(['rev-parse', '-q', '--verify', `${name}^{commit}`]);
  }

  async isAncestor(one: string, other: string): Promise<boolean> {
    return (await this.ask(['merge-base', '--is-ancestor', one, other])) !== undefined;
  }

  /** The flags that let a commit be made where the owner has set no name. */
  async identity(): Promise<string[]> {
    return (await this.try(['var', 'GIT_COMMITTER_IDENT'])).exitCode === 0 ? [] : IDENTITY;
  }

  /** Merges a commit into HEAD. Gives the paths that conflict, and leaves that merge in progress. */
  async merge(commit: string, message: string): Promise<string[]> {
    const manner = ['--ff', '--commit', '--no-squash', '--no-edit', '--no-autostash', '--no-verify-signatures'];
    const args = ['merge', ...manner, '-m', message, commit];
    const result = await this.try([...(await this.identity()), ...args]);
    if (result.exitCode === 0) return [];
    const paths = await this.list(['diff', '--name-only', '--diff-filter=U', '-z']);
    if (paths.length === 0) throw gitFailure(args, result);
    return paths;
  }

  async abortMerge(): Promise<void> {
    if (await this.resolve('MERGE_HEAD')) await this.run(['merge', '--abort']);
  }

  /** The main one first. */
  async listWorktrees(): Promise<{ path: string; branch: string | undefined; lock: string | undefined }[]> {
    return (await this.run(['worktree', 'list', '--porcelain'])).split(/\n\n(?=worktree )/).map((entry) => {
      const field = (name: string) => new RegExp(`^${name} (.*)$`, 'm').exec(entry)?.[1];
      return { path: field('worktree') ?? '', branch: field('branch'), lock: field('locked') };
    });
  }
}

export const headOf = (branch: string): string => `refs/heads/${branch}`;

export function gitFailure(args: string[], { problem, output }: Captured): ClankieError {
  const verb = args.find((word) => /^[a-z][a-z-]*$/.test(word));
  const code = isDiskFull(problem) || WRITE_FAILED.test(problem) ? 'disk_full' : 'git_failed';
  return new ClankieError(code, `git ${verb} failed: ${oneLine(problem || output, 600)}`);
}
