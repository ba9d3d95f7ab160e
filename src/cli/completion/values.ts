import type { Client } from '../../client/client.ts';
import type { TaskSummary } from '../../client/types.ts';
import { GRANTS } from '../../core/callers.ts';

export type CompletionCandidate = { word: string; purpose?: string };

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

/** The values for a placeholder of a command's usage. `before` holds the words already typed. */
export async function listValues(command: string, placeholder: string, before: string[], client: Client) {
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
  'task ID': async (client) =>
    (await client.call('task.list', {}, SHORT_WAIT)).tasks.map(({ id, state, title }) => ({
      word: id,
      purpose: `${state}: ${title}`,
    })),
  'answer ID': async (client) =>
    (await client.call('decisions', {}, SHORT_WAIT)).decisions.map(({ id, question }) => ({
      word: id,
      purpose: question,
    })),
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
export const isShellSafe = (text: string): boolean => /^[\w@%+=:,./-]+$/.test(text);
