import type { AgentDialog, AgentScreen, DialogChoice, ScreenReader } from '../kind.ts';
import { parseRows } from './ansi.ts';
import { boxScreen, countLines, dialogScreen, holdsExactlyBy, UNKNOWN, withVim } from './box.ts';
import type { OptionList } from './choices.ts';
import { arrowKeys, findNumberedList, menuDialog, questionChoices, splitHeading, toChoices } from './choices.ts';
import { indentOf, isIndented, paragraphsOf, type Row, sliceRow, textOf, toRow, unwrap, visibleSpans } from './rows.ts';

const MARKER = /^\[Pasted text #\d+(?: \+(?<lines>\d+) lines?)?\]$/;
const SCROLL_NOTE = / [↑↓] \d+ more /;
const LONGEST_SHOWN_PASTE = 800;

/** Claude indents everything that it quotes, so only its own frames put a rule at the left edge. */
export const claudeScreen: ScreenReader = {
  readScreen,
  holdsExactly: holdsExactlyBy((text) =>
    text.includes('\n') || text.length > LONGEST_SHOWN_PASTE ? { lines: countLines(text) - 1 } : null,
  ),
  interruptKeys: ['esc'],
};

const isRule = (row: Row | undefined) => /^(─.*─|▔.*▔)$/.test(textOf(row));
const isDivider = ({ text }: Row) => /^╌+$/.test(text);

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi);
  const bottom = rows.findLastIndex(isRule);
  const top = rows.slice(0, Math.max(bottom, 0)).findLastIndex(isRule);
  const isBox = top >= 0 && (/^[❯!]/.test(textOf(rows[top + 1])) || SCROLL_NOTE.test(textOf(rows[top])));
  if (!isBox || !rows.slice(top + 2, bottom).every(isIndented)) return dialogScreen(readDialog(rows, true));

  const screen = readBox(rows, top, bottom);
  const dialog = screen.box !== 'unknown' && readDialog(rows.slice(0, top), false);
  return dialog ? { ...screen, box: screen.box === 'draft' ? 'draft' : 'dialog', busy: false, dialog } : screen;
}

function readBox(rows: Row[], top: number, bottom: number): AgentScreen {
  const [upper, first] = rows.slice(top) as [Row, Row];
  const footer = rows.slice(bottom + 1);
  // In the session list (dim rules) or a subagent's view, a prompt would go to another conversation.
  const isElsewhere = visibleSpans(upper)[0]?.dim || footer.some(({ text }) => /^ +◯ main$/.test(text));
  if (isElsewhere || first.text.startsWith('!') || footer.length === 0 || !footer.every(isIndented)) return UNKNOWN;

  const body = rows.slice(top + 1, bottom).map((row) => sliceRow(row, 2));
  const spans = body.flatMap(visibleSpans);
  // The cursor covers a placeholder's first letter, unless the terminal has lost focus.
  const isPlaceholder =
    spans.some(({ dim }) => dim) && spans.every(({ dim, inverse }, at) => dim || (inverse && at === 0));
  const screen = boxScreen(isPlaceholder ? [''] : body.map(({ text }) => text), MARKER, {
    busy: isBusy(rows.slice(0, top), first, footer),
    isScrolled: SCROLL_NOTE.test(upper.text + rows[bottom]?.text),
  });
  return withVim(screen, /(^| )-- INSERT --/.test(unwrap(footer)));
}

/** A draft hides the footer's hint and a streaming answer hides the spinner, but the `❯` stays grey throughout. */
function isBusy(above: Row[], first: Row, footer: Row[]): boolean {
  const mark = first.text.startsWith('❯') ? visibleSpans(first)[0] : undefined;
  if (mark?.fg && footer.flatMap(visibleSpans).some(({ fg }) => fg === mark.fg)) return true;
  if (footer.some(({ text }) => /^ +([⏸⏵].* · )?esc to interrupt/.test(text))) return true;
  const status = above.findLast((row) => !isIndented(row))?.text ?? '';
  const hasSubagents = footer.some(({ text }) => /^ +[●⏺] main$/.test(text));
  return /^[·✢✳✶✻✽*] .*(…| retrying )/.test(status) || (hasSubagents && /^✻ Waiting /.test(status));
}

/** The dialog at the bottom of these rows. A dialog that waits behind a draft has no focus. */
function readDialog(rows: Row[], hasFocus: boolean): AgentDialog | undefined {
  // A rule may set a list's last option apart.
  const isInner = (row: Row, at: number) =>
    isDivider(row) || (isRule(row) && /^[ ❯]+[2-9]\. /.test(textOf(rows[at + 1])));
  const top = rows.findLastIndex((row, at) => !isIndented(row) && !isInner(row, at));
  const body = rows.slice(top + 1).map((row) => (isIndented(row) ? row : toRow([])));
  const paragraphs = paragraphsOf(body);
  const pointer = body.findLastIndex(({ text }) => /^ +❯ /.test(text));
  const numbered = findNumberedList(body);
  const list = numbered && (pointer >= numbered.start || !hasFocus) ? numbered : undefined;
  // A tall dialog pushes its own top off the screen.
  const isFramed = top >= 0 ? isRule(rows[top]) : list && rows.some(isDivider);
  const hasHints = /(esc|enter) to /i.test(unwrap(paragraphs.at(-1))) && paragraphs.length > 1;
  if (!isFramed || !(list || (hasFocus && hasHints))) return undefined;

  const isPanel = rows[top]?.text.startsWith('▔') ?? false;
  const plain = list || isPanel ? undefined : findPlainList(body, pointer, rows[top]?.text.length ?? 0);
  const { start } = list ?? plain ?? {};
  if (start === undefined) return menuDialog(unwrap(paragraphs[0]?.slice(0, 1)));

  const heading = paragraphsOf(body.slice(0, start));
  const asked = body[start - 1]?.text ? heading.at(-1) : heading.findLast((rows) => unwrap(rows).endsWith('?'));
  const question = asked ?? heading[0]?.slice(0, 1) ?? [];
  const choices = list ? numberedChoices(list, body.slice(list.end), hasFocus, isPanel) : (plain?.choices ?? []);
  return { ...splitHeading(body.slice(0, start), question), choices };
}

function numberedChoices({ options }: OptionList, hints: Row[], hasFocus: boolean, isPanel: boolean): DialogChoice[] {
  const selected = options.findIndex(({ isSelected }) => isSelected);
  // An option being edited would take a digit as text. Its hint is dim and, unlike the numbers, uncoloured.
  const isTyping =
    options[selected]?.row.spans.some(({ inverse, dim, fg }) => inverse || (dim && !fg)) ||
    (/ctrl\+g/.test(unwrap(hints)) && selected === options.length - 1);
  return questionChoices(options, (index) => {
    if (!hasFocus || isTyping) return [];
    return isPanel || index >= 9 ? arrowKeys(selected, index) : [`${index + 1}`];
  });
}

/** A list with no numbers, as at first start. If a row may have wrapped, the rows cannot be counted. */
function findPlainList(body: Row[], pointer: number, width: number) {
  const pointed = body[pointer];
  const paragraph = paragraphsOf(body).at(-2);
  if (!pointed || !paragraph?.includes(pointed)) return undefined;
  const column = indentOf(pointed) + 2;
  // The question may be directly above the list.
  const list = paragraph.slice(paragraph.findIndex((row) => row === pointed || indentOf(row) >= column));
  const isOption = (row: Row, at: number) =>
    (row === pointed || indentOf(row) === column) &&
    (at === 0 || `${list[at - 1]?.text} ${row.text.slice(column).split(' ')[0]}`.length <= width - 2);
  if (!list.every(isOption)) return undefined;
  const options = list.map(({ text }) => ({ label: text.slice(column) }));
  const selected = list.indexOf(pointed);
  return { start: pointer - selected, choices: toChoices(options, (index) => arrowKeys(selected, index)) };
}
