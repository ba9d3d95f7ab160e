import { ClankieError } from '../../core/errors.ts';
import { oneLine, shellQuote } from '../../core/text.ts';
import type { BarEntry, BarMenu } from './menu.ts';

const LINE_CHARACTERS = 100;

// Stops each bar from formatting titles. xbar rejects a whole menu that has an unknown parameter.
const AS_PLAIN_TEXT = {
  swiftbar: 'emojize=false symbolize=false ansi=false',
  xbar: 'emojize=false ansi=false',
  argos: 'emojize=false ansi=false useMarkup=false unescape=false',
};

export const BARS = ['swiftbar', 'xbar', 'argos'] as const;

export type Bar = (typeof BARS)[number];

export function parseBar(name: string | undefined): Bar | undefined {
  const bar = BARS.find((each) => each === name);
  if (bar || name === undefined) return bar;
  throw new ClankieError('usage', `--for takes swiftbar, xbar or argos, not "${name}".`);
}

/** `program` is the command that a click runs. */
export function formatMenu({ title, sections }: BarMenu, bar: Bar, program: string[]): string {
  for (const word of program) requireRunnablePath(word, bar);
  const write = ({ text, run }: BarEntry, indent = '') =>
    `${indent}${escapeTitle(text)} | ${AS_PLAIN_TEXT[bar]}${run ? ` ${formatAction(bar, program, run)}` : ''}`;
  const writeWithSubmenu = (entry: BarEntry) => [write(entry), ...(entry.below ?? []).map((each) => write(each, '--'))];
  const blocks = sections.filter((entries) => entries.length > 0).map((entries) => entries.flatMap(writeWithSubmenu));
  return [[write({ text: title })], ...blocks].map((lines) => lines.join('\n')).join('\n---\n');
}

/** xbar has no escapes, and SwiftBar passes a path to a shell unquoted. */
export function requireRunnablePath(path: string, bar: Bar): void {
  if (!(bar === 'argos' ? /\p{Cc}/u : /[\p{Cc}"'\\$`|;&<>()*?]/u).test(path)) return;
  const hint = 'Run `clankie menubar install --dir DIR` with a plainer folder.';
  throw new ClankieError('invalid_input', `${bar} cannot run a path with such a character: ${oneLine(path)}`, { hint });
}

// No format can escape a pipe or a leading dash, and some read a backslash as an escape, so each gets a look-alike.
function escapeTitle(text: string): string {
  const line = oneLine(text, LINE_CHARACTERS).replaceAll('|', '¦').replaceAll('\\', '∖');
  return line.replace(/^-+/, (dashes) => '‑'.repeat(dashes.length)).replace(/^(?=\p{M}|$)/u, '·');
}

function formatAction(bar: Bar, program: string[], run: string[]): string {
  const unsafe = run.find((word) => !/^\w+$/.test(word));
  if (unsafe !== undefined) throw new ClankieError('internal', `A menu cannot pass on "${oneLine(unsafe, 100)}".`);
  const words = [...program, ...run];
  // Quoted twice: Argos splits the parameters as a shell would, then passes this one to bash.
  const command =
    bar === 'argos'
      ? `bash=${shellQuote(words.map(shellQuote).join(' '))}`
      : words.map((word, at) => `${at === 0 ? 'bash' : `param${at}`}="${word}"`).join(' ');
  return `${command} terminal=false refresh=true`;
}
