import type { AgentDialog, AgentScreen, DialogChoice, ScreenReader } from '../kind.ts';
import { parseRows } from './ansi.ts';
import { boxScreen, dialogScreen, holdsExactlyBy, UNKNOWN } from './box.ts';
import { findNumberedList, type OptionList, splitHeading } from './choices.ts';
import { findFrame, replaceStart, withoutEnd } from './frames.ts';
import { allowingPathMarks, digitChoices, MAX_BOX_ROWS, showsPlaceholder } from './gemini-family.ts';
import type { Row, Span } from './rows.ts';
import { dedent, findLastUnindented, paragraphsOf, sliceRow, textOf, unwrap, visibleSpans } from './rows.ts';

const MARKER = /^\[Pasted Content (?<characters>\d+) chars\](?: #\d+)?$/;
const SCROLLBAR = /^.{20,} [█│]$/;
const PLACEHOLDER = /^(Type your message or @path\/to\/file|Press 'i' for INSERT mode and 'Esc' for NORMAL mode\.)$/;

/** Qwen Code's box lies between two rules. Its text is localised, so shape and colour count for more than words. */
export const qwenScreen: ScreenReader = {
  readScreen,
  holdsExactly: allowingPathMarks(holdsExactlyBy((text) => ({ characters: [...text].length }))),
  interruptKeys: ['esc'],
};

const isCursor = ({ bg, inverse }: Span) => bg !== '' || inverse;

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi).map((row) => (SCROLLBAR.test(row.text) ? withoutEnd(row, /[█│]$/) : row));
  const dialog = readFramedDialog(rows) ?? readToolDialog(rows);
  if (dialog) return dialogScreen(dialog);

  const bottom = findLastUnindented(rows);
  const first = findLastUnindented(rows.slice(0, Math.max(bottom, 0)));
  const footer = rows.slice(bottom + 1);
  // The upper rule may carry the conversation's name. The mark is `*` when every tool is allowed, and `!` for a shell.
  const isBox =
    /^─{8,}$/.test(textOf(rows[bottom])) &&
    /^─.*─$/.test(textOf(rows[first - 1])) &&
    /^[>*]( |$)/.test(textOf(rows[first]));
  if (!isBox || footer.length === 0 || /-- NORMAL --/.test(unwrap(footer))) return UNKNOWN;

  const body = rows.slice(first, bottom).map((row) => sliceRow(row, 2));
  const isEmpty = showsPlaceholder(body, PLACEHOLDER, isCursor) || isInHintColour(body, footer);
  if (!isEmpty && body.length === 1 && !body[0]?.text) return UNKNOWN;
  const above = rows.slice(0, first - 1);
  const busy = isBusy(above, footer);
  // Keys go to a running command that has the focus.
  if (busy && above.some(({ text }) => /^ {2}\S .* \(Focused\)/.test(text))) return UNKNOWN;
  const lines = isEmpty ? [''] : body.map(({ text }) => text);
  return boxScreen(lines, MARKER, { busy, isScrolled: body.length >= MAX_BOX_ROWS });
}

/** A translated placeholder, or a suggestion of what to ask next, has the colour of the footer's hints. */
function isInHintColour(body: Row[], footer: Row[]): boolean {
  const colour = footer.flatMap(visibleSpans).find(({ text }) => /shift ?\+ ?tab/i.test(text))?.fg;
  const [start, ...rest] = body.flatMap(({ spans }) => spans);
  const spans = body.flatMap(visibleSpans).filter((span) => span !== start || !isCursor(span));
  return Boolean(colour) && spans.length > 0 && spans.every(({ fg }) => fg === colour) && !rest.some(isCursor);
}

/** An answer is indented further than the spinner, and queued prompts come between that and the box. */
function isBusy(above: Row[], footer: Row[]): boolean {
  const status = paragraphsOf(above).slice(-2).flat();
  return /Ctrl\+Q/.test(unwrap(footer)) || status.some(({ text }) => /^ {2}[\u2800-\u28ff]/.test(text));
}

/** The trust dialog, and Qwen's own menus. */
function readFramedDialog(rows: Row[]): AgentDialog | undefined {
  const body = rows.at(-1)?.text.startsWith(' ') ? findFrame(rows)?.body : undefined;
  if (!body) return undefined;
  const list = findNumberedList(body);
  const [title, ...rest] = body.slice(0, list?.start).filter(({ text }) => text);
  const isList = list?.options.some(({ isSelected }) => isSelected);
  return {
    question: title?.text.trim() ?? 'A menu is open',
    detail: isList ? unwrap(rest) : '',
    choices: list && isList ? digitChoices(list, false) : [],
  };
}

/** An approval or a question has no frame. It runs from its tool's row to a stopped spinner. */
function readToolDialog(rows: Row[]): AgentDialog | undefined {
  const end = rows.findLastIndex(({ text }) => /^ {0,2}\S/.test(text));
  if (!rows[end]?.text.startsWith('  ⠏') || rows.slice(end).some(({ text }) => !text)) return undefined;
  // A hint on how to see the whole of a long command is at the left edge.
  const start = rows.slice(0, end).findLastIndex(({ text }) => /^ {2}\S/.test(text));
  // At start-up the spinner turns below the footer, and passes through the same frame.
  if (rows[start]?.text.startsWith('  ➜') || rows[end].text.includes('Initializing')) return undefined;
  const body = rows
    .slice(Math.max(start, 0), end)
    .map((row) => replaceStart(withoutEnd(row, /←$/), /^( +(?:❯ )?)(\[.\]) (\d+\.)/, '$1$3 $2'));
  const list = findNumberedList(body);
  const heading = body.slice(0, list?.start);
  const question = paragraphsOf(heading).at(-1) ?? [];
  if (!list) return { question: 'Waiting for confirmation', detail: dedent(heading), choices: [] };
  return { ...splitHeading(heading, question), choices: readChoices(list) };
}

function readChoices(list: OptionList): DialogChoice[] {
  const { options } = list;
  // The last option of a question, which has a pointer of its own, is a field.
  const isTyping = /^ +❯/.test(options.at(-1)?.row.text ?? '');
  // Where several can be ticked, keys that arrive together act on the old selection, and would tick the wrong one.
  return /^\[.\] /.test(options[0]?.label ?? '') ? [] : digitChoices(list, isTyping);
}
