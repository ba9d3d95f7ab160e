import type { Client } from '../../client/client.ts';
import type { TaskSummary } from '../../client/types.ts';
import { GRANTS } from '../../core/callers.ts';

export type CompletionCandidate = { word: string; purpose?: string };

// A Tab must not hang on a service that does.
const QUICKLY = { waitMs: 1000, holdMs: 1000 };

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

/** What can stand for a placeholder of a command's usage. `before` are the words already given. */
export async function listValues(command: string, placeholder: string, before: string[], client: Client) {
  const choices = placeholder.replace(/[[\]]|\.\.\./g, '').split('|');
  const spelt = choices.filter((choice) => /^[a-z]+$/.test(choice));
  if (spelt.length > 0) return spelt.map(toOffer);
  const source = SOURCES[`${command} ${choices[0]}`] ?? SOURCES[`${command.split(' ')[0]} ${choices[0]}`];
  return (await (source ?? SOURCES[choices[0] ?? ''])?.(client, before).catch(() => [])) ?? [];
}

const toOffer = (word: string): CompletionCandidate => ({ word });

type Source = (client: Client, before: string[]) => Promise<CompletionCandidate[]>;

const listMachines: Source = async (client) =>
  (await client.call('machine.list', {}, QUICKLY)).machines.map(({ id, target }) => ({ word: id, purpose: target }));

const listConversations: Source = async (client) =>
  (await client.call('conversation.list', {}, QUICKLY)).conversations.map(({ name }) => toOffer(name));

/** By `command PLACEHOLDER`, by the command's first word and it, or by a placeholder or `--option` alone. */
const SOURCES: Record<string, Source> = {
  async TARGET(client) {
    const { agents } = await client.call('fleet', {}, QUICKLY);
    const isUnique = (name: string) => agents.filter((agent) => agent.name === name).length === 1;
    return agents.map(({ name, ref, kind, status }) => ({
      word: name && isShellSafe(name) && isUnique(name) ? name : ref,
      purpose: `${kind}, ${status}`,
    }));
  },
  'task ID': async (client) =>
    (await client.call('task.list', {}, QUICKLY)).tasks.map(({ id, state, title }) => ({
      word: id,
      purpose: `${state}: ${title}`,
    })),
  'answer ID': async (client) =>
    (await client.call('decisions', {}, QUICKLY)).decisions.map(({ id, question }) => ({
      word: id,
      purpose: question,
    })),
  async 'answer CHOICE'(client, [given, chosen]) {
    const { decisions } = await client.call('decisions', {}, QUICKLY);
    const choices = chosen === undefined ? decisions.find(({ id }) => id === given)?.choices : [];
    return choices?.map(({ id, label }) => ({ word: id, purpose: label })) ?? [];
  },
  'inbox ID': async (client) =>
    (await client.call('inbox.list', {}, QUICKLY)).items.map(({ id, title }) => ({ word: id, purpose: title })),
  'clients revoke NAME': async (client) =>
    (await client.call('client.list', {}, QUICKLY)).clients.map(({ name }) => toOffer(name)),
  'config KEY': async () => (await import('../../settings/schema.ts')).KEY_NAMES.map(toOffer),
  'conversations NAME': listConversations,
  '--conversation': listConversations,
  MACHINE: listMachines,
  'machine verify A': listMachines,
  'machine verify B': listMachines,
  '--machine': listMachines,
  '--agent': async () => ['pi', 'claude', 'codex', 'opencode'].map(toOffer),
  '--state': async () => STATES.map(toOffer),
  'mcp config CLIENT': async () => (await import('../../control/mcp-config.ts')).MCP_CLIENTS.map(toOffer),
  '--grants': async () => GRANTS.map(toOffer),
};

/** Others name agents and tasks, and a shell must get nothing that it would expand. */
export const isShellSafe = (text: string): boolean => /^[\w@%+=:,./-]+$/.test(text);
