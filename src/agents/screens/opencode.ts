import type { AgentDialog, AgentScreen, DialogChoice, ScreenReader } from '../kind.ts';
import { brightness, parseRows } from './ansi.ts';
import { boxScreen, countLines, dialogScreen, holdsExactlyBy, UNKNOWN } from './box.ts';
import { arrowKeys, findNumberedList, questionChoices, toChoices } from './choices.ts';
import type { Row, Span } from './rows.ts';
import { dedent, indentOf, isIndented, paragraphsOf, sliceRow, trimBlank, unwrap, visibleSpans } from './rows.ts';

const MARKER = /^\[Pasted ~(?<lines>\d+) lines?\]$/;
const OWN_WORDS = /^Type your own/;
const OK: DialogChoice = { id: '1', label: 'ok', keys: ['enter'] };
// The box scrolls with no sign of it, once it has this many rows or a third of the pane.
const MIN_ROWS_TO_SCROLL = 6;
// In a narrow pane, buttons spill into the margin.
const MARGIN = 2;
// A modal window dims everything behind it, so that even white is below this brightness.
const SHADED = 110;

/** OpenCode's box and the dialogs that replace it are the lowest panel with a `┃` down its side. */
export const opencodeScreen: ScreenReader = {
  readScreen,
  holdsExactly: holdsExactlyBy((text) => ({ lines: countLines(text.trim()) })),
  dialogDrawingMs: 250,
  interruptKeys: ['esc', 'esc'],
};

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi);
  const end = rows.findLastIndex(({ text }) => /^ +┃/.test(text)) + 1;
  const last = rows[end - 1];
  const [bar] = visibleSpans(last);
  // OpenCode keeps a margin, which a shell's prompt does not.
  if (!last || !bar || !rows.slice(end).every(isIndented)) return UNKNOWN;
  const title = rows.map(windowTitleOf).find(Boolean);
  if (title) return dialogScreen({ question: title, detail: '', choices: /^What's new in /.test(title) ? [OK] : [] });
  if (visibleSpans(last).every(({ fg, bg }) => brightness(fg) < SHADED && brightness(bg) < SHADED)) return UNKNOWN;

  const column = indentOf(last);
  const panelStart =
    rows.slice(0, end).findLastIndex((row) => indentOf(row) !== column || row.text[column] !== '┃') + 1;
  // Completions sit directly on the box, with a bar of another colour.
  const start = rows.findIndex((row, at) => at >= panelStart && visibleSpans(row)[0]?.fg === bar.fg);
  if (rows[start - 1] && !isIndented(rows[start - 1] as Row)) return UNKNOWN;
  // A wide pane has a sidebar on the same rows. The panel's first row is blank, and shows how far it reaches.
  const [padding] = sliceRow(rows[start] as Row, column + 1).spans;
  if (!padding || padding.text.trim()) return UNKNOWN;
  const cut = (row: Row, from: number) => sliceRow(row, from, column + 1 + padding.text.length + MARGIN);
  const panel = rows.slice(start, end).map((row) => cut(row, column + 3));
  const below = trimBlank(rows.slice(end).map((row) => cut(row, 0)));

  if (panel.at(-1)?.text) {
    const screen = readBox(panel, below, bar, Math.floor(rows.length / 3));
    return start > panelStart && screen.box === 'empty' ? UNKNOWN : screen;
  }
  return below.length === 0 ? dialogScreen(readPermission(panel, bar) ?? readQuestion(panel)) : UNKNOWN;
}

/** A window's first row is a bold title and `esc`, on a background of its own. */
function windowTitleOf(row: Row): string | undefined {
  const at = row.spans.findIndex(({ text }) => text === 'esc');
  const [title, gap, key] = at < 2 ? [] : row.spans.slice(at - 2);
  const isWindow = title?.bold && gap?.text.trim() === '' && title.bg === key?.bg && title.bg !== row.spans[0]?.bg;
  return isWindow ? title.text.trim() : undefined;
}

/** A blank row, the draft, a blank row, then `Build · model provider`. In shell mode the last has no model. */
function readBox(panel: Row[], below: Row[], bar: Span, maxRows: number): AgentScreen {
  const gap = panel.findLastIndex(({ text }) => !text);
  const mode = panel.slice(gap + 1).flatMap(visibleSpans);
  const dot = mode.findIndex(({ text }) => text.trim() === '·');
  const muted = mode[dot]?.fg;
  // Themes with no background draw no bottom edge.
  const isBox = /^ +╹/.test(below[0]?.text ?? '') || mode[0]?.fg === bar.fg;
  if (gap < 2 || muted === undefined || !isBox) return UNKNOWN;
  // The model's name is muted while keys go elsewhere, as to the terminal that version 2 opens beside the box.
  if (mode[dot + 1]?.fg === muted) return UNKNOWN;

  const body = panel.slice(1, gap);
  const spans = body.flatMap(visibleSpans);
  const isPlaceholder = spans.length > 0 && muted !== '' && spans.every(({ fg }) => fg === muted);
  return boxScreen(isPlaceholder ? [''] : body.map(({ text }) => text), MARKER, {
    busy: below.some(({ text }) => /^ +([■⬝]{3}|\[⋯\])/.test(text)),
    isScrolled: !isPlaceholder && body.length >= Math.max(MIN_ROWS_TO_SCROLL, maxRows),
  });
}

/** `△ title`, what is asked for, and a row of buttons. The selected one has the colour of the bar. */
function readPermission(panel: Row[], bar: Span): AgentDialog | undefined {
  const [sign, title] = visibleSpans(panel[1]);
  if (sign?.text.trim() !== '△' || !title) return undefined;
  const isSelected = ({ bg }: Span) => bg === bar.fg;
  const at = panel.findLastIndex((row) => visibleSpans(row).some(isSelected));
  // The hints on the same row begin with a key's name, which has no capital.
  const labels = (panel[at]?.text.trim().split(/ {2,}/) ?? []).filter((words) => /^\p{Lu}/u.test(words));
  const buttons = labels.map((label) => ({ label }));
  const selected = labels.indexOf(visibleSpans(panel[at]).find(isSelected)?.text.trim() ?? '');
  return {
    question: title.text.trim(),
    detail: dedent(panel.slice(2, at < 0 ? undefined : at)),
    // Version 1's "Allow always" asks again, with Confirm selected. Version 2's "Always allow" does not.
    choices: toChoices(buttons, (index, { label }) => [
      ...arrowKeys(selected, index, 'left', 'right'),
      ...(label === 'Allow always' ? ['enter'] : []),
    ]),
  };
}

const isSubmitTab = ({ text, bold }: Span) => bold && text.trim() === 'Submit';

/** Questions end in a row of hints, with keys and their meanings in two colours. A past prompt has one colour. */
function readQuestion(panel: Row[]): AgentDialog | undefined {
  const paragraphs = paragraphsOf(panel);
  const hints = paragraphs.at(-1)?.flatMap(visibleSpans) ?? [];
  if (paragraphs.length < 2 || !/^(↑↓|⇆|enter *$)/.test(hints[0]?.text ?? '') || hints[0]?.fg === hints[1]?.fg)
    return undefined;

  const list = findNumberedList(panel);
  if (!list) {
    const choices: DialogChoice[] = [{ id: '1', label: 'Submit', keys: ['enter'] }];
    // Version 2 has no title for it, only a last tab.
    const isReview = unwrap(paragraphs[1]) === 'Review' || visibleSpans(paragraphs[1]?.[0]).some(isSubmitTab);
    const detail = dedent(paragraphs.slice(2, -1).flat());
    return { question: isReview ? 'Review' : unwrap(paragraphs[0]), detail, choices: isReview ? choices : [] };
  }
  const heading = paragraphsOf(panel.slice(0, list.start));
  // With the last option's field open, a digit would be typed there. Version 1 adds a row, and 2 drops the arrows' hint.
  const isTyping =
    !hints.some(({ text }) => text.startsWith('↑↓')) ||
    list.options.some(({ label, description }) => description && OWN_WORDS.test(label.replace(/^\[.\] /, '')));
  const selected = list.options.findIndex(({ row }) => visibleSpans(row)[0]?.bg !== panel[0]?.spans[0]?.bg);
  return {
    question: unwrap(heading.at(-1)),
    detail: dedent(heading.slice(0, -1).flat()),
    choices: questionChoices(list.options, (index) => {
      if (isTyping) return [];
      return index < 9 ? [`${index + 1}`] : arrowKeys(selected, index);
    }),
  };
}
