import { type Drawing, drawDefinitions } from '../view/lines.ts';
import { accent, bold, dim } from '../view/theme.ts';
import type { SlashCommand } from './command.ts';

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

export function helpNote(commands: SlashCommand[]): Drawing {
  const spelled = commands.map(({ name, usage, summary }): [string, string] => [
    `${accent(`/${name}`)}${usage ? dim(` ${usage}`) : ''}`,
    summary,
  ]);
  const keys = KEYS.map(([key, meaning]): [string, string] => [accent(key), meaning]);
  // Keys come last: if a short screen hides the commands, typing "/" still lists them.
  return (width) => [
    `  ${bold('Commands')}`,
    ...drawDefinitions(spelled, width),
    '',
    `  ${bold('Keys')}`,
    ...drawDefinitions(keys, width),
  ];
}
