import type { Client } from '../../client/client.ts';
import type { TaskSummary } from '../../client/types.ts';
import { GRANTS } from '../../core/callers.ts';
import { oneLine } from '../../core/text.ts';
import { describeArgument } from '../argument-help.ts';
import { type Command, findCommand } from '../command.ts';
import { TOPICS } from '../help.ts';
import { parseUsage } from '../usage.ts';

type CompletionCandidate = { word: string; purpose?: string };

// Tab must not hang when the service does.
const SHORT_WAIT = { waitMs: 1000, switchWaitMs: 1000 };

const STATES: TaskSummary['state'][] = [
  'queued',
  'working',
  'blocked',
  'checking',
  'verified',
  'finished',
  'failed',
  'cancelled',
  'landed',
];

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
  const firstWords = Object.values(TOPICS).flatMap((topic) => Object.entries(topic));
  if (words.length === 0) return firstWords.map(([word, purpose]) => ({ word, purpose }));
  const start = `${words.join(' ')} `;
  const family = commands.filter(({ name }) => name.startsWith(start));
  return family.map(({ name, summary }) => ({ word: name.slice(start.length), purpose: summary.split('. ')[0] }));
}

/** The values for a placeholder of a command's usage. `before` holds the words already typed. */
async function listValues(command: string, placeholder: string, before: string[], client: Client) {
  const choices = placeholder.replace(/[[\]]|\.\.\./g, '').split('|');
  const literals = choices.filter((choice) => /^[a-z]+$/.test(choice));
  if (literals.length > 0) return literals.map(toCandidate);
  const keys = [`${command} ${choices[0]}`, `${command.split(' ')[0]} ${choices[0]}`, ...choices.slice(0, 1)];
  const source = keys.map((key) => SOURCES[key]).find(Boolean);
  return source ? source(client, before).catch(() => []) : [];
}

const toCandidate = (word: string): CompletionCandidate => ({ word });

type Source = (client: Client, before: string[]) => Promise<CompletionCandidate[]>;

const listMachines: Source = async (client) =>
  (await client.call('machine.list', {}, SHORT_WAIT)).machines.map(({ id, target }) => ({ word: id, purpose: target }));

const listConversations: Source = async (client) =>
  (await client.call('conversation.list', {}, SHORT_WAIT)).conversations.map(({ name }) => toCandidate(name));

/** Keyed by `command PLACEHOLDER`, `first-word PLACEHOLDER`, `PLACEHOLDER` or `--option`. */
const SOURCES: Record<string, Source> = {
  async TARGET(client) {
    const { agents } = await client.call('fleet', {}, SHORT_WAIT);
    const isUnique = (name: string) => agents.filter((agent) => agent.name === name).length === 1;
    return agents.map(({ name, ref, kind, status }) => ({
      word: name && isShellSafe(name) && isUnique(name) ? name : ref,
      purpose: `${kind}, ${status}`,
    }));
  },
  async 'task ID'(client) {
    const { tasks } = await client.call('task.list', {}, SHORT_WAIT);
    return tasks.map(({ id, state, title }) => ({ word: id, purpose: `${state}: ${title}` }));
  },
  async 'answer ID'(client) {
    const { decisions } = await client.call('decisions', {}, SHORT_WAIT);
    return decisions.map(({ id, question }) => ({ word: id, purpose: question }));
  },
  async 'answer CHOICE'(client, [given, chosen]) {
    const { decisions } = await client.call('decisions', {}, SHORT_WAIT);
    const choices = chosen === undefined ? decisions.find(({ id }) => id === given)?.choices : [];
    return choices?.map(({ id, label }) => ({ word: id, purpose: label })) ?? [];
  },
  'inbox ID': async (client) =>
    (await client.call('inbox.list', {}, SHORT_WAIT)).items.map(({ id, title }) => ({ word: id, purpose: title })),
  'clients revoke NAME': async (client) =>
    (await client.call('client.list', {}, SHORT_WAIT)).clients.map(({ name }) => toCandidate(name)),
  'config KEY': async () => (await import('../../settings/schema.ts')).KEY_NAMES.map(toCandidate),
  'conversations NAME': listConversations,
  '--conversation': listConversations,
  MACHINE: listMachines,
  'machine verify A': listMachines,
  'machine verify B': listMachines,
  '--machine': listMachines,
  '--agent': async () => ['pi', 'claude', 'codex', 'opencode'].map(toCandidate),
  '--state': async () => STATES.map(toCandidate),
  'mcp config CLIENT': async () => (await import('../../control/mcp-config.ts')).MCP_CLIENTS.map(toCandidate),
  '--grants': async () => GRANTS.map(toCandidate),
};

/** Names of agents and tasks are untrusted, and must hold nothing that a shell would expand. */
const isShellSafe = (text: string): boolean => /^[\w@%+=:,./-]+$/.test(text);
