import { ClankieError } from '../../core/errors.ts';
import { oneLine, shellQuote } from '../../core/text.ts';
import type { BarEntry, BarMenu } from './menu.ts';

const LINE_CHARACTERS = 100;

// What each program would otherwise do to a title. xbar refuses a whole menu that has a parameter it does not know.
const AS_PLAIN_TEXT = {
  swiftbar: 'emojize=false symbolize=false ansi=false',
  xbar: 'emojize=false ansi=false',
  argos: 'emojize=false ansi=false useMarkup=false unescape=false',
};

export type Bar = keyof typeof AS_PLAIN_TEXT;

export function requireBar(name: string): Bar {
  if (Object.hasOwn(AS_PLAIN_TEXT, name)) return name as Bar;
  throw new ClankieError('usage', `--for takes swiftbar, xbar or argos, not "${name}".`);
}

/** The menu as a bar reads it. `program` is how a click starts Clankie. */
export function formatMenu({ title, sections }: BarMenu, bar: Bar, program: string[]): string {
  for (const word of program) requireRunnablePath(word, bar);
  const write = ({ text, run }: BarEntry, indent = '') =>
    `${indent}${defuse(text)} | ${AS_PLAIN_TEXT[bar]}${run ? ` ${writeAction(bar, program, run)}` : ''}`;
  const blocks = sections
    .filter((entries) => entries.length > 0)
    .map((entries) =>
      entries.flatMap((entry) => [write(entry), ...(entry.below ?? []).map((each) => write(each, '--'))]),
    );
  return [[write({ text: title })], ...blocks].map((lines) => lines.join('\n')).join('\n---\n');
}

/** xbar has no escapes, and SwiftBar hands a path to a shell as it is. */
export function requireRunnablePath(path: string, bar: Bar): void {
  if (!(bar === 'argos' ? /\p{Cc}/u : /[\p{Cc}"'\\$`|;&<>()*?]/u).test(path)) return;
  throw new ClankieError('invalid_input', `${bar} cannot run a path with such a character: ${oneLine(path)}`, {
    hint: 'Run `clankie menubar install --dir DIR` with a plainer folder.',
  });
}

// No format can escape a pipe or a leading dash, and some read a backslash as an escape, so each gets a look-alike.
function defuse(text: string): string {
  const line = oneLine(text, LINE_CHARACTERS).replaceAll('|', '¦').replaceAll('\\', '∖');
  return line.replace(/^-+/, (dashes) => '‑'.repeat(dashes.length)).replace(/^(?=\p{M}|$)/u, '·');
}

function writeAction(bar: Bar, program: string[], run: string[]): string {
  const odd = run.find((word) => !/^\w+$/.test(word));
  if (odd !== undefined) throw new ClankieError('internal', `A menu cannot pass on "${oneLine(odd, 100)}".`);
  const words = [...program, ...run];
  // Argos splits the parameters as a shell would, and then gives this one to bash.
  const command =
    bar === 'argos'
      ? `bash=${shellQuote(words.map(shellQuote).join(' '))}`
      : words.map((word, at) => `${at === 0 ? 'bash' : `param${at}`}="${word}"`).join(' ');
  return `${command} terminal=false refresh=true`;
}
