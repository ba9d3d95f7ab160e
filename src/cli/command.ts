import { type ParseArgsOptionsConfig, parseArgs } from 'node:util';
import { Client } from '../client/client.ts';
import { build } from '../core/build.ts';
import { ClankieError, catalogue, codeOf, messageOf, toClankieError } from '../core/errors.ts';
import { findPlaces, type Places } from '../core/places.ts';
import { Printer } from './output.ts';
import { parseUsage } from './usage.ts';

export type Invocation = {
  words: string[];
  /** The value of a flag that takes one. */
  option(name: string): string | undefined;
  flag(name: string): boolean;
  places: Places;
  client: Client;
  out: Printer;
};

/** `usage` is read by `readUsage`. */
export type Command = { name: string; usage: string; summary: string; run(invocation: Invocation): Promise<unknown> };

/** The command that the arguments name, and the arguments that are left for it. */
export function findCommand(commands: Command[], args: string[]): { command: Command; rest: string[] } | undefined {
  const start = args[0] === '--json' ? 1 : 0;
  for (const length of [2, 1]) {
    const command = commands.find(({ name }) => name === args.slice(start, start + length).join(' '));
    if (command) return { command, rest: args.toSpliced(start, length) };
  }
  return undefined;
}

/** Runs a command and reports its failure. A number that `run` returns is the exit code. */
export async function execute(command: Command, args: string[]): Promise<void> {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const out = new Printer(own.includes('--json'));
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));
  try {
    if (['--help', '-h'].includes(own.find((word) => word !== '--json') ?? '')) {
      const { name, usage, summary } = command;
      const { formatCommandHelp: explainFully } = await import('./help.ts');
      return out.result({ name, usage, summary }, () => explainFully(command));
    }
    const places = findPlaces();
    const client = new Client(places);
    const code = await command.run({ ...(await parse(command, args)), places, client, out }).finally(() => {
      if ((client.serviceVersion ?? build.version) === build.version) return;
      out.note(
        `The service is ${client.serviceVersion} and this command is ${build.version}. Run \`clankie restart\`.`,
      );
    });
    if (typeof code === 'number') process.exitCode = code;
  } catch (thrown) {
    const error = pointAtHelp(toClankieError(thrown), command);
    out.failure(error);
    process.exitCode = error.exitCode;
  }
}

export const formatUsage = ({ name, usage }: Command): string => ['clankie', name, usage].filter(Boolean).join(' ');

const misuse = (command: Command, message: string) =>
  new ClankieError('usage', message, { hint: `Usage: ${formatUsage(command)}` });

function pointAtHelp(error: ClankieError, { name }: Command): ClankieError {
  if (error.hint !== catalogue.usage.hint || name === 'help' || name === '') return error;
  return new ClankieError('usage', error.message, { hint: `Run \`clankie help ${name}\`.` });
}

export function parseWholeNumber(name: string, text: string | undefined): number | undefined {
  if (text === undefined || /^\d{1,15}$/.test(text)) return text === undefined ? undefined : Number(text);
  throw new ClankieError('usage', `--${name} takes a whole number, not "${text}".`);
}

async function parse(command: Command, args: string[]): Promise<Pick<Invocation, 'words' | 'option' | 'flag'>> {
  const { options: declared, words: expected } = parseUsage(command.usage);
  const options: ParseArgsOptionsConfig = {};
  for (const { name, short, value } of declared) {
    const multiple = value?.endsWith('...') ?? false;
    options[name] = { type: value ? 'string' : 'boolean', multiple, ...(short && { short }) };
  }
  let parsed: { values: Record<string, unknown>; positionals: string[] };
  try {
    parsed = parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
    const unknown = tokens.find((token) => token.kind === 'option' && !Object.hasOwn(options, token.name));
    if (unknown?.kind !== 'option') throw misuse(command, messageOf(error));
    const { describeUnknownOption } = await import('./help.ts');
    throw misuse(command, describeUnknownOption(command, args[unknown.index] ?? ''));
  }
  const { values, positionals: words } = parsed;
  const missing = expected[words.length];
  if (missing && !missing.startsWith('[')) throw misuse(command, `${missing.replace(/\.\.\.|\|-/g, '')} is missing.`);
  if (words.length > expected.length && !expected.at(-1)?.includes('...')) {
    throw misuse(command, `"${words[expected.length]}" was not expected.`);
  }
  const absent = declared.find(({ name, isRequired }) => isRequired && values[name] === undefined);
  if (absent) throw misuse(command, `--${absent.name} is missing.`);
  return { words, option: (name) => values[name]?.toString(), flag: (name) => values[name] === true };
}
