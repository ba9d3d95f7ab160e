import type { AgentDialog, AgentScreen, DialogChoice, ScreenReader } from '../kind.ts';
import { parseRows } from './ansi.ts';
import { boxScreen, countLines, dialogScreen, holdsExactlyBy, UNKNOWN } from './box.ts';
import { findNumberedList, menuDialog, type OptionList, splitHeading } from './choices.ts';
import { findFrame, replaceStart, withoutEnd } from './frames.ts';
import { allowingPathMarks, digitChoices, MAX_BOX_ROWS, showsPlaceholder } from './gemini-family.ts';
import {
  findLastUnindented,
  indentOf,
  paragraphsOf,
  type Row,
  sliceRow,
  textOf,
  toRow,
  unwrap,
  widthOf,
} from './rows.ts';

const MARKER = /^\[Pasted Text: (?:(?<lines>\d+) lines|(?<characters>\d+) chars)(?: #\d+)?\]$/;
const PLACEHOLDER = /^(Type your message or @path\/to\/file|Press 'Esc' for NORMAL mode\.)$/;
const FRAME_MARGINS = 6;
const MAX_SHOWN_LINES = 5;
// A long status is cut off, and a hint is drawn over its start. A quiet command replaces it with a hint of its own.
const WORKING = /^ ?[\u2800-\u28ff] |\(esc to cancel|Retrying in \d|\(Tab to focus\)/;

/** Gemini CLI's box is a shaded band, or lies between rules where there is no colour. A dialog takes its place. */
export const geminiScreen: ScreenReader = {
  readScreen,
  holdsExactly: allowingPathMarks(
    holdsExactlyBy((text) =>
      countLines(text) > MAX_SHOWN_LINES ? { lines: countLines(text) } : { characters: text.length },
    ),
  ),
  interruptKeys: ['esc'],
};

const isEdge = ({ text }: Row) => /^(▄{8,}|▀{8,}|─{8,})$/.test(text);

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi);
  const dialog = readDialog(rows);
  if (dialog) return dialogScreen(dialog);

  const bottom = findLastUnindented(rows);
  const top = findLastUnindented(rows.slice(0, Math.max(bottom, 0)));
  const [upper, first, lower] = [rows[top], rows[top + 1], rows[bottom]];
  // The mark is `*` when every tool is allowed, and `!` when the box takes shell commands.
  if (!upper || !lower || !isEdge(upper) || !isEdge(lower) || !/^ [>*]( |$)/.test(textOf(first))) return UNKNOWN;

  const above = paragraphsOf(rows.slice(0, top));
  const body = rows.slice(top + 1, bottom).map((row) => sliceRow(row, 3));
  const status = above.at(-1) ?? [];
  const busy = status.some((row) => indentOf(row) < 2 && !/^(✦|> )/.test(row.text) && WORKING.test(row.text));
  const isEmpty = showsPlaceholder(body, PLACEHOLDER, ({ inverse }) => inverse);
  // Keys go to a running command that has the focus, and Vim's normal mode takes them as commands.
  const nearest = above.slice(-2).flat();
  const isShellFocused = nearest.some(({ text }) => /^│.*(unfocus|Focused)\)/.test(text));
  const isNormalMode = showsPlaceholder(body, /^Press 'i' for INSERT mode\.$/, ({ inverse }) => inverse);
  if (isShellFocused || isNormalMode || (!isEmpty && body.length === 1 && !body[0]?.text)) return UNKNOWN;
  const lines = isEmpty ? [''] : body.map(({ text }) => text);
  return boxScreen(lines, MARKER, { busy, isScrolled: body.length >= MAX_BOX_ROWS });
}

function readDialog(rows: Row[]): AgentDialog | undefined {
  const frame = findFrame(rows);
  if (!frame) return undefined;
  const body = frame.body.map((row) => replaceStart(row, /^( *)●(?= +\d+\. )/, '$1›'));
  const list = findNumberedList(body);
  const paragraphs = paragraphsOf(body);
  if (!list?.options.some(({ isSelected }) => isSelected)) {
    // A tool's output has the same frame, but no hints.
    const isMenu = /\besc\b/i.test(unwrap(paragraphs.at(-1))) || body.some(({ text }) => /^ *› +\d+\. /.test(text));
    return isMenu ? menuDialog(unwrap(paragraphs[0]?.slice(0, 1))) : undefined;
  }

  const heading = body.slice(0, list.start).map(unframe);
  const parts = paragraphsOf(heading);
  const isQuestion = parts[0]?.[0]?.text === 'Answer Questions';
  const asked = isQuestion ? parts.at(-1) : parts.findLast((rows) => unwrap(rows).endsWith('?'));
  const question = (asked ?? parts[0] ?? []).filter(({ text }) => text !== '(Select all that apply)');
  const choices = readChoices(withDescriptions(list, textOf(rows.at(-1)).length));
  return { ...splitHeading(heading, question), choices };
}

/** A command or a diff has a frame of its own, and a list that scrolls has an arrow above it. */
function unframe(row: Row): Row {
  if (/^([╭╰]─+[╮╯]|▲)$/.test(row.text)) return toRow([]);
  return row.text.startsWith('│') ? withoutEnd(sliceRow(row, 2), /│$/) : row;
}

/** Without colour a description looks like the rest of a label. But a label wraps only where its row is full. */
function withDescriptions(list: OptionList, frameWidth: number): OptionList {
  const options = list.options.map((option) => {
    const label = option.row.text.replace(/^[ ›]*\d+\. +/, '');
    const rest = option.label.startsWith(label) ? option.label.slice(label.length).trim() : '';
    const hadRoom = widthOf(`${option.row.text} ${rest.split(' ')[0]}`) <= frameWidth - FRAME_MARGINS;
    return rest && hadRoom ? { ...option, label, description: rest } : option;
  });
  return { ...list, options };
}

function readChoices(list: OptionList): DialogChoice[] {
  const selected = list.options.findIndex(({ isSelected }) => isSelected);
  const isTyping = list.options[selected]?.row.spans.some(({ inverse }) => inverse) ?? false;
  const choices = digitChoices(list, isTyping);
  if (!/^\[.\] /.test(list.options[0]?.label ?? '')) return choices;
  // A multiple choice ends with "Done". That option may be scrolled out of view, but the selection wraps round.
  const done = choices.findIndex(({ label }) => label === 'Done');
  const keys = isTyping ? [] : [...Array<string>(selected + 1).fill('up'), 'enter'];
  return done >= 0 ? choices : [...choices, { id: `${choices.length + 1}`, label: 'Done', keys }];
}
