import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ClankieError } from '../core/errors.ts';
import { tryParseJson } from '../core/json.ts';
import { expandHome, type Places } from '../core/places.ts';
import { oneLine } from '../core/text.ts';
import { childEnvironment } from '../hosts/environment.ts';
import type { OnOutput } from '../hosts/programs.ts';
import { commonBinFolders, findProgram, isExecutable, runProgram, runTethered } from '../hosts/programs.ts';
import type { Settings } from '../settings/schema.ts';

const listItem = z.object({ name: z.string(), running: z.boolean(), session_dir: z.string(), socket_path: z.string() });
const listSchema = z.object({ sessions: z.array(listItem) });

const USAGE_EXIT = 2;

// `selected` is left out: it is only what the TUI is showing.
const machinesSchema = z.array(
  z.object({ id: z.string(), label: z.string(), target: z.string(), session: z.string(), enabled: z.boolean() }),
);

export type SavedMachine = z.infer<typeof machinesSchema>[number];

/** `exists` is false for a `default` that has never run, which herdr lists all the same. */
export type HerdrSession = { name: string; socket: string; running: boolean; exists: boolean };

/** Runs herdr's program on one session until it ends or the signal aborts. Gives its exit code. */
export type RunHerdr = (args: string[], signal: AbortSignal, onOutput: OnOutput) => Promise<number | null>;

/** The herdr program, for the few things that its socket cannot tell. */
export class HerdrCli {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  /** A `herdr.bin` that is set is never replaced by another herdr. */
  static find(settings: Pick<Settings, 'herdr.bin'>, places: Places): HerdrCli | undefined {
    const chosen = settings['herdr.bin'] && expandHome(settings['herdr.bin'], places.home);
    const path = chosen ?? findProgram('herdr', process.env, [places.bin, ...commonBinFolders(places.home)]);
    return path && isExecutable(path) ? new HerdrCli(path) : undefined;
  }

  async listSessions(): Promise<HerdrSession[]> {
    const sessions = parseSessions(await this.#run('session', 'list', '--json'), this.path);
    return sessions.map(({ name, running, session_dir, socket_path }) => ({
      name,
      socket: socket_path,
      running,
      exists: running || name !== 'default' || existsSync(join(session_dir, 'session.json')),
    }));
  }

  /** herdr has saved machines since 0.9. An older one answers with its usage, and so has none. */
  async listMachines(): Promise<SavedMachine[]> {
    const args = ['machine', 'list', '--json'];
    const { exitCode, stdout, problem } = await runProgram(this.path, args, childEnvironment(process.env));
    if (exitCode === USAGE_EXIT) return [];
    const machines = tryParseJson(machinesSchema, stdout);
    if (machines) return machines;
    const printed = oneLine(problem || stdout, 200);
    throw new ClankieError('herdr_failed', `${this.path} did not list its machines: "${printed}"`);
  }

  async version(): Promise<string | undefined> {
    return /\d+\.\d+\.\d+\S*/.exec(await this.#run('--version'))?.[0];
  }

  async listIntegrations() {
    const lines = (await this.#run('integration', 'status')).matchAll(/^([\w-]+): ([a-z ]+?) \(/gm);
    return [...lines].map(([, kind = '', state = '']) => ({ kind, state }));
  }

  printSchema(): Promise<string> {
    return this.#run('api', 'schema', '--json');
  }

  forSession(session: string): RunHerdr {
    return (args, signal, onOutput) => {
      const options = { cwd: '/', env: childEnvironment(process.env), signal };
      return runTethered([this.path, ...HerdrCli.sessionArgs(session), ...args], options, onOutput);
    };
  }

  /** The arguments that name a session. The `=` matters: a name may start with a dash. */
  static sessionArgs(session: string): string[] {
    return [`--session=${session}`];
  }

  async #run(...args: string[]): Promise<string> {
    const { ok, stdout, problem } = await runProgram(this.path, args, childEnvironment(process.env));
    if (ok) return stdout;
    throw new ClankieError('herdr_failed', `\`${this.path} ${args.join(' ')}\` failed: ${oneLine(problem, 300)}`, {
      hint: 'Repair herdr, or name another with `clankie config set herdr.bin PATH`.',
    });
  }
}

export function parseSessions(output: string, program: string) {
  const list = tryParseJson(listSchema, output);
  if (list) return list.sessions;
  throw new ClankieError('herdr_failed', `${program} did not list its sessions: "${oneLine(output, 120)}"`);
}

export function herdrMissingError(settings: Pick<Settings, 'herdr.bin'>): ClankieError {
  const chosen = settings['herdr.bin'];
  if (!chosen) return new ClankieError('herdr_missing', 'herdr is not installed, so there is no fleet.');
  return new ClankieError('herdr_missing', `herdr.bin names ${chosen}, which is not a program, so there is no fleet.`, {
    hint: 'Run `clankie config set herdr.bin PATH` or `clankie config unset herdr.bin`, then `clankie restart captain`.',
  });
}
