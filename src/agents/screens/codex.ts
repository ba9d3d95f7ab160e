import type { AgentDialog, AgentScreen, ScreenReader } from '../kind.ts';
import { parseRows } from './ansi.ts';
import { boxScreen, dialogScreen, holdsExactlyBy, UNKNOWN, withVim } from './box.ts';
import { arrowKeys, findNumberedList, splitHeading, toChoices } from './choices.ts';
import type { Row } from './rows.ts';
import {
  findLastUnindented,
  indentOf,
  isIndented,
  paragraphsOf,
  sliceRow,
  textOf,
  unwrap,
  visibleSpans,
} from './rows.ts';

const MARKER = /^\[Pasted Content (?<characters>\d+) chars\](?: #\d+)?$/;
const SCROLL_NOTE = / [↑↓]$/;
const SHORTCUT = / \(([a-z]|esc)\)$/;

/** Codex marks what has the focus with a bold `›`, or `»` at the highest effort. Past prompts have a dim mark. */
export const codexScreen: ScreenReader = {
  readScreen,
  holdsExactly: holdsExactlyBy((text) => ({ characters: [...text].length })),
  interruptKeys: ['esc'],
};

/** The input box, from the row with its mark. `width` is 0 where nothing shows it. */
type Box = { above: Row[]; body: Row[]; footer: Row[]; width: number };

const isRule = (row: Row | undefined) => /^─{8,}$/.test(textOf(row));
const shadeOf = (row: Row | undefined) => row?.spans[0]?.bg;

function hasFocus(row: Row | undefined): boolean {
  const [first] = visibleSpans(row);
  return Boolean(first && /^ *[›»]/.test(first.text) && first.bold && !first.dim);
}

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi);
  const box = findBox(rows);
  if (box) return readBox(box);
  // A list that scrolls has an arrow at the left edge, and options out of sight.
  const shown = rows.filter(({ text }) => !/^[↑↓]$/.test(text));
  const dialog = readDialog(shown);
  if (!dialog) return UNKNOWN;
  return dialogScreen(shown.length < rows.length ? { ...dialog, choices: [] } : dialog);
}

/**
 * The box has a row of padding above and below. Those rows are rules if the terminal does not tell its colours, and
 * otherwise blank: shaded like the box with 256 colours or more, and plain with fewer.
 */
function findBox(rows: Row[]): Box | undefined {
  const start = rows.findLastIndex((row) => !isIndented(row) && !isRule(row));
  const [top, first] = [rows[start - 1], rows[start]];
  const [mark] = visibleSpans(first);
  // A list's selected row is bold throughout.
  if (!top || !mark || !hasFocus(first) || !/^. *$/.test(mark.text)) return undefined;
  const rest = rows.slice(start);
  const endingAt = (end: number, width: number) => ({
    above: rows.slice(0, start - 1),
    body: rest.slice(0, end),
    footer: rest.slice(end + 1),
    width,
  });

  const rule = rest.findLastIndex(isRule);
  if (isRule(top)) return rule > 0 ? endingAt(rule, top.text.length) : undefined;
  if (top.text || rule >= 0) return undefined;
  if (!mark.bg) {
    const gap = rest.findLastIndex(({ text }) => !text);
    const hasFooter = gap >= 0 && (visibleSpans(first)[1]?.dim || isFooter(rest.slice(gap)));
    return endingAt(hasFooter ? gap : rest.length, 0);
  }
  if (shadeOf(top) !== mark.bg) return undefined;
  const width = top.spans.reduce((sum, { text }) => sum + text.length, 0);
  const below = rest.findIndex((row) => shadeOf(row) !== mark.bg);
  if (below < 0) return endingAt(rest.length, width);
  return rest[below - 1]?.text ? undefined : endingAt(below - 1, width);
}

/** A tall draft leaves no room for a footer, and the owner may have emptied it. A draft is plain but for its markers. */
const isFooter = (rows: Row[]) =>
  unwrap(rows).includes(' · ') ||
  rows.flatMap(visibleSpans).some(({ bold, fg, text }) => bold || (fg && !text.startsWith('[')));

function readBox({ above, body, footer, width }: Box): AgentScreen {
  // A search of the history has its field in the footer, and leaves the box looking ready.
  const [label] = visibleSpans(footer.at(-1));
  if (label?.dim && /^ *[\w-]+:/.test(label.text)) return UNKNOWN;

  const typed = body.map((row) => sliceRow(row, 2));
  const spans = typed.flatMap(visibleSpans);
  const isPlaceholder = spans.length > 0 && spans.every(({ dim }) => dim);
  // With no frame, what looks like the footer below a blank box may be the end of a draft.
  if (isPlaceholder ? footer.length === 0 : spans.length === 0 && width === 0) return UNKNOWN;
  // While Codex starts, this hint is its whole footer, and a dialog may yet take the box's place.
  if (unwrap(footer) === '? for shortcuts') return UNKNOWN;
  const hasArrow = (row: Row) =>
    SCROLL_NOTE.test(row.text) &&
    (visibleSpans(row).at(-1)?.dim || row.text.at(-3) === ' ' || row.text.length === width - 2);
  const lines = typed.map((row) => (hasArrow(row) ? row.text.slice(0, -1).trimEnd() : row.text));
  const screen = boxScreen(isPlaceholder ? [''] : lines, MARKER, {
    busy: above.some(isStatusRow) || footer.some(hasBusyHint),
    isScrolled: typed.some(hasArrow),
  });
  return withVim(screen, / INSERT( ·|$)|esc twice to interrupt/.test(unwrap(footer)));
}

/** `• Working (3s • esc to interrupt)`, with the time dim. An answer that quotes it is not dim. */
const isStatusRow = (row: Row) =>
  !isIndented(row) && visibleSpans(row).some(({ dim, text }) => dim && /\((\d+[hm] )*\d+s •/.test(text));

/** While an answer streams there is no status row. Keys are bold, which a conversation's title is not. */
const hasBusyHint = (row: Row) =>
  /esc (twice )?to interrupt|tab to queue/.test(row.text) &&
  visibleSpans(row).some(({ bold, text }) => bold && /^ *(esc|tab) *$/.test(text));

function readDialog(rows: Row[]): AgentDialog | undefined {
  // The lowest row that touches the left edge is the selected option, or the end of the conversation.
  const last = findLastUnindented(rows);
  const list = findNumberedList(rows);
  const selected = list?.options.findIndex(({ row }) => hasFocus(row)) ?? -1;
  const pointed = list?.options[selected]?.row;
  if (!list || !pointed || last >= list.end) return undefined;

  const above = rows.slice(0, list.start);
  const heading = findHeading(above.slice(findLastUnindented(above) + 1));
  const question = findQuestion(heading);
  const isQuestion = indentOf(pointed) > 0;
  const isTyping = rows.slice(list.end).some(({ text }) => /^ +›/.test(text));
  const choices = toChoices(list.options, (index, { label }) => {
    const shortcut = isQuestion ? index < 9 && `${index + 1}` : SHORTCUT.exec(label)?.[1];
    if (isTyping) return [];
    return shortcut ? [shortcut] : arrowKeys(selected, index);
  });
  const withoutShortcuts = choices.map((choice) => ({ ...choice, label: choice.label.replace(SHORTCUT, '') }));
  return { ...splitHeading(heading, question), choices: isQuestion ? choices : withoutShortcuts };
}

const isTitle = (row: Row | undefined) => Boolean(row?.text) && visibleSpans(row).every(({ bold }) => bold);
const isCounter = (row: Row | undefined) =>
  Boolean(visibleSpans(row)[0]?.dim && /^ +Question \d+\/\d/.test(textOf(row)));

/** No frame separates a dialog from the answer above. It begins at its bold title, or at a question's counter. */
function findHeading(rows: Row[]): Row[] {
  const start = rows.findLastIndex((row, at) => isCounter(row) || (isTitle(row) && !isTitle(rows[at - 1])));
  return start < 0 ? (paragraphsOf(rows).at(-1) ?? []) : rows.slice(start);
}

function findQuestion(heading: Row[]): Row[] {
  const [first = [], ...rest] = paragraphsOf(heading);
  if (isCounter(first[0])) return first.slice(1);
  const title = first.filter(isTitle);
  if (unwrap(title).endsWith('?')) return title;
  return rest.find((rows) => unwrap(rows).includes('?')) ?? (title.length > 0 ? title : first);
}
