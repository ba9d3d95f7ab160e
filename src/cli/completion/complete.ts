import type { Client } from '../../client/client.ts';
import { oneLine } from '../../core/text.ts';
import { describeArgument } from '../argument-help.ts';
import { type Command, findCommand } from '../command.ts';
import { TOPICS } from '../help.ts';
import { parseUsage } from '../usage.ts';
import { type CompletionCandidate, isShellSafe, listValues } from './values.ts';

const SHELL_WORD = /(?:"[^"]*"?|'[^']*'?|\\.?|[^\s"'\\])+/gs;

/** The completions of a command line's last word. */
export async function complete(commands: Command[], line: string, client: Client): Promise<CompletionCandidate[]> {
  // The NUL makes an empty last word if the line ends in a space.
  const words = (`${line}\0`.match(SHELL_WORD) ?? []).slice(1);
  const typed = words.pop()?.slice(0, -1) ?? '';
  const candidates = typed.startsWith('-') ? listOptions(commands, words) : await listWords(commands, words, client);
  return candidates
    .filter(({ word }) => isShellSafe(word) && word.startsWith(typed))
    .map(({ word, purpose }) => ({ word, purpose: oneLine(purpose ?? '', 70) }));
}

function listOptions(commands: Command[], words: string[]): CompletionCandidate[] {
  const found = findCommand(commands, words);
  if (!found) return [];
  const { name, usage } = found.command;
  const flags = parseUsage(usage).options.map((option) => `--${option.name}`);
  return flags.map((word) => ({ word, purpose: describeArgument(name, word)?.split('. ')[0] }));
}

async function listWords(commands: Command[], words: string[], client: Client): Promise<CompletionCandidate[]> {
  if (words[0] === 'help') return words.length < 3 ? listNames(commands, words.slice(1)) : [];
  const found = findCommand(commands, words);
  const names = listNames(commands, words);
  if (!found) return names;
  const { name, usage } = found.command;
  const grammar = parseUsage(usage);
  const valueOfOption = (word?: string) => grammar.options.find((option) => `--${option.name}` === word)?.value;
  const last = words.at(-1);
  const expected = valueOfOption(last);
  if (last && expected)
    return listValues(name, last === '--after' || /[a-z]/.test(expected) ? expected : last, [], client);
  const given = found.rest.filter((word, at) => !/^-./.test(word) && !valueOfOption(found.rest[at - 1]));
  const placeholder = grammar.words[given.length] ?? grammar.words.findLast((word) => word.includes('...'));
  return [...names, ...(placeholder ? await listValues(name, placeholder, given, client) : [])];
}

function listNames(commands: Command[], words: string[]): CompletionCandidate[] {
  if (words.length === 0)
    return Object.values(TOPICS).flatMap((topic) =>
      Object.entries(topic).map(([word, purpose]) => ({ word, purpose })),
    );
  const start = `${words.join(' ')} `;
  const family = commands.filter(({ name }) => name.startsWith(start));
  return family.map(({ name, summary }) => ({ word: name.slice(start.length), purpose: summary.split('. ')[0] }));
}
