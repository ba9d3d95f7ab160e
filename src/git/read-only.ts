import { ClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { oneLine } from '../core/text.ts';
import type { Environment } from '../hosts/environment.ts';
import { findProgram, streamProgram } from '../hosts/programs.ts';
import type { Runner } from '../hosts/runner.ts';
import { mayNameFilters } from './filter-settings.ts';
import { Git } from './git.ts';

/** `take` gets the output as it comes, and returns true when it has had enough. */
export type GitRun = { project: string; args: string[]; signal?: AbortSignal; take(chunk: Buffer): unknown };

// Without the first, a diff locks the index whatever GIT_OPTIONAL_LOCKS says.
const SETTINGS = ['diff.autoRefreshIndex=false', 'core.quotePath=false'];

/** Streams the output of commands that only read. A caller with no shell can use it, so it runs no program that a repository names. */
export class ReadOnlyGit {
  readonly #env: Environment;
  #program: string | undefined;

  constructor(env: Environment) {
    this.#env = {
      ...env,
      GIT_LITERAL_PATHSPECS: '1',
      // A partial clone would fetch what it lacks, through whatever its remote names.
      GIT_NO_LAZY_FETCH: '1',
      GIT_ALLOW_PROTOCOL: '',
    };
  }

  async run(run: GitRun): Promise<void> {
    const { exitCode, problem } = await this.#start(run, [...SETTINGS, ...(await this.#withoutFilters(run))]);
    if (exitCode === 0) return;
    throw new ClankieError('program_failed', `git ${run.args[0]} failed: ${oneLine(problem, 500)}`, {
      exit_code: exitCode,
    });
  }

  /** For a command with `-z`. `each` returns true when it has had enough. */
  records(run: Omit<GitRun, 'take'>, each: (record: string) => unknown): Promise<void> {
    return this.run({ ...run, take: splitRecords(each) });
  }

  /** Filters cannot be turned off all at once. Those in the owner's own settings, such as LFS, stay on. */
  async #withoutFilters({ project, args: [command], signal }: GitRun): Promise<string[]> {
    // A log reads no file's content.
    if (command === 'log' || !mayNameFilters(project)) return [];
    const records: string[] = [];
    const args = ['config', '-z', '--show-scope', '--name-only', '--get-regexp', '^filter\\.'];
    const take = splitRecords((record) => void records.push(record));
    const { exitCode, problem } = await this.#start({ project, args, signal, take }, []);
    if (exitCode !== 0 && exitCode !== 1)
      throw new ClankieError('program_failed', `git failed: ${oneLine(problem, 500)}`);
    const filters = records
      .filter((_, at) => at % 2 === 1 && !['global', 'system'].includes(records[at - 1] as string))
      .map((name) => name.slice(0, name.lastIndexOf('.')));
    const unquotable = filters.find((filter) => /[=\ufffd]/.test(filter));
    if (unquotable)
      throw new ClankieError('program_failed', `Git cannot be told to leave out ${oneLine(unquotable, 80)}.`);
    return filters.flatMap((filter) => ['clean', 'smudge', 'process', 'required'].map((part) => `${filter}.${part}=`));
  }

  async #start({ project, args, signal, take }: GitRun, settings: string[]) {
    // A search of PATH at each start would add a tenth to a short run.
    this.#program ??= findProgram('git', this.#env);
    let hasEnough = false;
    const run: Runner['run'] = async (_, [name = 'git', ...argv], options) => {
      const env = { ...this.#env, ...options?.env };
      const bounds = { env, cwd: project, timeoutMs: limits.searchSeconds * 1000, signal };
      const result = await streamProgram([this.#program ?? name, ...argv], bounds, (chunk) => {
        hasEnough = take(chunk) === true;
        return hasEnough;
      });
      if (result.isTimedOut)
        throw new ClankieError('limit_exceeded', `Git took over ${limits.searchSeconds} s. Give a path.`);
      return { ...result, exitCode: hasEnough ? 0 : result.exitCode, output: '', isCut: hasEnough };
    };
    const flags = ['--no-pager', `--work-tree=${project}`, ...settings.flatMap((setting) => ['-c', setting])];
    return new Git({ run }, project).try([...flags, ...args]);
  }
}

function splitRecords(each: (record: string) => unknown): (chunk: Buffer) => boolean {
  const decoder = new TextDecoder();
  let rest = '';
  return (chunk) => {
    const records = (rest + decoder.decode(chunk, { stream: true })).split('\0');
    rest = records.pop() as string;
    return records.some((record) => each(record) === true);
  };
}
