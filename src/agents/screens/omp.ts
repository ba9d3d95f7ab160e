import type { AgentDialog, AgentScreen, DialogChoice, ScreenReader } from '../kind.ts';
import { parseRows } from './ansi.ts';
import { boxScreen, countLines, dialogScreen, holdsExactlyBy, UNKNOWN } from './box.ts';
import { arrowChoices, type ListOption, menuDialog } from './choices.ts';
import { type BorderedBox, findFrame } from './frames.ts';
import { type Editor, findEditor, isStatusBar } from './omp-editor.ts';
import { dedent, indentOf, paragraphsOf, type Row, textOf, trimBlank, unwrap, visibleSpans } from './rows.ts';

// Each symbol has three forms: Unicode, Nerd Font and ASCII.
const CHIP = /^(📄|\uf15c|txt) #\d+$/u;
const WORKING = /^ {2}(⎋|\u{f12b7}|esc) |^ \S .*\(esc to cancel\)/u;
const POINTER = /^( ?)[❯\uf054>] (?=\S)/;
const RADIO = /^([○◉\uf10c\uf192]|\([ o*]\)) +/;
const CHECKBOX = /^([☐☑\uf096\uf14a]|\[.\]) /;

// omp turns these into emoji, also in the middle of code.
const EMOTICON = /(?<=^|[\s([{>])(?:[:;]['-]?[()DPpOo|/\\*3]|[8B]-?\)|<\/?3|[xX]D|[oO]\.[oO])(?=\s|$)/g;

const MARKER = /^(?:\+(?<lines>\d+)|(?<characters>\d+))$/;
const MAX_SHOWN_LINES = 10;
// In the shortest pane the editor scrolls from this height on, and may show no sign of it.
const MIN_SCROLLING_ROWS = 5;

/** omp's editor is the last thing that it draws, and a dialog in a frame takes its place. */
export const ompScreen: ScreenReader = {
  readScreen,
  holdsExactly: holdsExactlyBy((text) =>
    countLines(text) > MAX_SHOWN_LINES
      ? { lines: countLines(text) }
      : { characters: text.normalize().replaceAll('\t', '   ').length },
  ),
  interruptKeys: ['esc'],
  rewrites: EMOTICON,
};

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi);
  const last = rows.at(-1);
  const frame = findFrame(last && isStatusBar(last) ? trimBlank(rows.slice(0, -1)) : rows);
  if (frame) return readFrame(frame);

  const editor = findEditor(rows);
  // The status is dim while a subagent is in view, and the subagent would get the prompt.
  if (!editor || visibleSpans(editor.status).filter(({ dim }) => dim).length > 2) return UNKNOWN;
  const lines = editor.lines.map(({ text }) => text);
  // A draft's blank lines at the foot of the screen show only by the colour of their margin.
  // biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for an escape sequence
  if (lines.join('') === '' && /\x1b\[38[\d;]+m {3}\x1b\[0m\s*$/.test(ansi.slice(-2000))) lines.push('');
  const state = { busy: isBusy(editor), isScrolled: lines.length >= MIN_SCROLLING_ROWS };
  const screen = boxScreen(lines, /^(?!)/, state);
  const size = CHIP.test(lines.join('\n')) ? findPasteSize(editor) : undefined;
  return size ? { ...screen, pasteMarker: boxScreen([size], MARKER, state).pasteMarker } : screen;
}

/** The busy indicator is the last row above the editor, not counting paste cards. */
function isBusy({ above }: Editor): boolean {
  const last = above.findLast(({ text }) => text && !/^[╭│╰+|]/.test(text));
  return WORKING.test(textOf(last));
}

/** The editor holds only a paste's number. Its size is on the lower edge of a card above, with its unit cut to fit. */
const findPasteSize = ({ above }: Editor) =>
  /^[╰+][─-]* ?(\+?\d+) [a-z]*…? ?[─-]*[╯+]$/.exec(trimBlank(above).at(-1)?.text ?? '')?.[1];

function readFrame(frame: BorderedBox): AgentScreen {
  const pasted = /^Pasted (\d+) lines$/.exec(frame.title);
  if (!pasted) return dialogScreen(readDialog(frame));
  // A long paste opens a menu of ways to attach it. Leaving the menu puts it in the editor as it is.
  return { ...UNKNOWN, box: 'draft', draft: frame.title, pasteMarker: { lines: Number(pasted[1]) }, submitKey: 'esc' };
}

/** A heading, a list and a row of hints. Menus that filter or scroll are laid out otherwise. */
function readDialog({ title, body }: BorderedBox): AgentDialog | undefined {
  const paragraphs = paragraphsOf(body);
  const hints = unwrap(paragraphs.at(-1));
  // A tool's output has the same frame, but no hints.
  if (!/\b(esc|enter) /i.test(hints)) return undefined;
  const list = paragraphs.at(-2) ?? [];
  const options = readOptions(list);
  if (!options) return menuDialog(title || 'A menu is open');

  const heading = body.slice(0, body.indexOf(list[0] as Row));
  const isMultiple = CHECKBOX.test(options[0]?.label ?? '');
  const choices = isMultiple ? checkboxChoices(options) : arrowChoices(options);
  // A dialog with a time limit counts down after its title. Several questions have a row of tabs above them.
  const name = title.replace(/ \(\d+s\)$/, '');
  if (name !== 'Ask') return { question: name || 'A dialog is taller than its pane', detail: dedent(heading), choices };
  return { question: unwrap(heading.filter((row) => row.text && indentOf(row) === 0)), detail: '', choices };
}

/** Space ticks an option, and Enter submits those that are ticked. */
function checkboxChoices(options: Omit<ListOption, 'row'>[]): DialogChoice[] {
  const choices = arrowChoices(options, 'space');
  return [...choices, { id: `${choices.length + 1}`, label: 'Submit', keys: ['enter'] }];
}

function readOptions(list: Row[]) {
  const pointed = list.filter(({ text }) => POINTER.test(text));
  const column = POINTER.exec(textOf(pointed[0]))?.[0].length;
  if (pointed.length !== 1 || column === undefined || list.some(({ text }) => /\(\d+\/\d+\)|[│█]/.test(text)))
    return undefined;
  const options: Omit<ListOption, 'row'>[] = [];
  for (const row of list) {
    const last = options.at(-1);
    const isSelected = row === pointed[0];
    if (isSelected || indentOf(row) === column)
      options.push({ label: row.text.slice(column).replace(RADIO, ''), description: '', isSelected });
    else if (last && indentOf(row) > column) last.description = `${last.description} ${row.text.trim()}`.trim();
    else return undefined;
  }
  return options;
}
