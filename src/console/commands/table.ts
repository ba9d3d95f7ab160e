import { ClankieError } from '../../core/errors.ts';
import type { ConsoleContext, SlashCommand } from '../context.ts';
import { type Drawing, drawSection } from '../view/lines.ts';
import { accent, dim } from '../view/theme.ts';
import { agentCommands } from './agents.ts';
import { conversationCommands } from './conversations.ts';
import { serviceCommands } from './service.ts';
import { spendingCommands } from './spending.ts';
import { taskCommands } from './tasks.ts';

const KEYS: [string, string][] = [
  ['Enter', 'Send, or steer the running turn'],
  ['Ctrl+Q', 'Send after the running turn'],
  ['Ctrl+J', 'New line (or Alt+Enter, or \\ then Enter)'],
  ['Esc', 'Close a list, else interrupt the turn'],
  ['↑ ↓', 'Earlier messages'],
  ['PgUp PgDn', 'Scroll, as the wheel does'],
  ['Ctrl+O', 'Unfold or fold tool calls'],
  ['Ctrl+C', 'Clear the draft; twice to leave'],
  ['Ctrl+D', 'Leave. Clankie goes on'],
];

/** Every slash command, in the order of /help and of completion. */
export const commands: SlashCommand[] = [
  { name: 'help', summary: 'List the commands and keys', run: ({ chat }) => chat.note(helpNote()) },
  ...agentCommands,
  ...taskCommands,
  ...spendingCommands,
  ...conversationCommands,
  ...serviceCommands,
  { name: 'quit', summary: 'Leave the console', run: ({ leave }) => leave() },
];

/** Runs a slash command or sends a message. A first word such as `/etc/hosts` begins a message. */
export function submit(context: ConsoleContext, typed: string, how: { steer: boolean }): void {
  const { chat } = context;
  const text = typed.trim();
  const [, name, argument = ''] = /^\/([\p{L}\p{N}_?-]*)(?:\s+(.*))?$/su.exec(text) ?? [];
  const command = commands.find((each) => each.name === name?.toLowerCase());
  if (name === undefined || (!command && typed.startsWith(' '))) chat.send(text, how);
  else if (!command) {
    const hint = '/help lists them. To send this as a message, put a space before it.';
    chat.rejectInput(text, new ClankieError('usage', `There is no command /${name}.`, { hint }));
  } else if (argument && !command.usage) {
    chat.rejectInput(text, new ClankieError('usage', `/${name} takes nothing after it.`, { hint: `Usage: /${name}` }));
  } else
    Promise.resolve()
      .then(() => command.run(context, argument))
      .catch(chat.fail);
}

function helpNote(): Drawing {
  const spelled = commands.map(({ name, usage, summary }): [string, string] => [
    `${accent(`/${name}`)}${usage ? dim(` ${usage}`) : ''}`,
    summary,
  ]);
  const keys = KEYS.map(([key, meaning]): [string, string] => [accent(key), meaning]);
  // Keys come last: if a short screen hides the commands, typing "/" still lists them.
  return (width) => [...drawSection('Commands', spelled, width), '', ...drawSection('Keys', keys, width)];
}
