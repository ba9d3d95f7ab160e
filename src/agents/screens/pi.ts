import type { AgentDialog, AgentScreen, ScreenReader } from '../kind.ts';
import { parseRows } from './ansi.ts';
import { boxScreen, countLines, dialogScreen, holdsExactlyBy, UNKNOWN } from './box.ts';
import { arrowChoices, menuDialog } from './choices.ts';
import { dedent, isIndented, paragraphsOf, type Row, textOf, visibleSpans, widthOf } from './rows.ts';

const MARKER = /^\[paste #\d+ (?:\+(?<lines>\d+) lines|(?<characters>\d+) chars)\]$/;
const SCROLL_NOTE = / [↑↓] \d+ more /;
const MAX_FOOTER_ROWS = 10;
const CONTEXT_GAUGE = /(\d%|\?)\/[\d.]+[kM]?( |$)/;
const SHELL_PROMPT = /^[$#%>❯➜λ]( |$)|[$#>❯]$|(?<!\d)%$/;

/** pi's editor, and any dialog that takes its place, lies between the last two rules of the pane's full width. */
export const piScreen: ScreenReader = {
  readScreen,
  holdsExactly: holdsExactlyBy((text) =>
    countLines(text) > 10 ? { lines: countLines(text) } : { characters: text.replaceAll('\t', '    ').length },
  ),
  interruptKeys: ['esc'],
};

function readScreen(ansi: string): AgentScreen {
  const rows = parseRows(ansi);
  const bottom = rows.findLastIndex(({ text }) => /^─{8,}$/.test(text.replace(SCROLL_NOTE, '')));
  const lower = rows[bottom];
  const footer = rows.slice(bottom + 1);
  if (!lower) return UNKNOWN;
  if (footer.length > 0 && !isFooter(footer)) return readClippedDialog(footer);
  // The editor keeps a column free for the cursor, so a rule typed into it is always shorter.
  const isRule = ({ text }: Row) => text.startsWith('─') && text.endsWith('─') && widthOf(text) === lower.text.length;
  const top = rows.slice(0, bottom).findLastIndex(isRule);
  const upper = rows[top];
  const body = rows.slice(top + 1, bottom);

  // The trust dialog comes before pi has drawn anything else, so it has no footer.
  if (footer.length === 0) {
    const dialog = upper && readDialog(body);
    return dialog?.choices.length ? dialogScreen(dialog) : UNKNOWN;
  }
  if (body.flatMap(visibleSpans).some(({ fg, dim, bold }) => fg || dim || bold)) {
    const dialog = readDialog(body);
    return body.length >= 3 && (upper || dialog.choices.length > 0) ? dialogScreen(dialog) : UNKNOWN;
  }
  // pi erases its cursor on exit. A live pi that uses the terminal's cursor has nothing below its footer.
  const hasCursor = body.some(({ spans }) => spans.some(({ inverse }) => inverse));
  if (!upper || body.length === 0 || !(hasCursor || CONTEXT_GAUGE.test(textOf(footer.at(-1))))) return UNKNOWN;
  const lines = body.map(({ text }) => text);
  return boxScreen(lines, MARKER, {
    busy: /[^─]/.test(upper.text.replace(SCROLL_NOTE, '')),
    isScrolled: SCROLL_NOTE.test(upper.text + lower.text),
  });
}

/** Extensions may draw any footer. It has no gaps, and pi's own ends with the gauge and one row of statuses. */
function isFooter(rows: Row[]): boolean {
  const gauge = rows.findIndex(({ text }) => CONTEXT_GAUGE.test(text));
  const last = rows.at(-1);
  // When pi is killed, the shell writes over the start of the lower rule.
  if (!last || rows.some(({ text }) => !text || /─{4}$|^\$ /.test(text))) return false;
  if (gauge === rows.length - 1) return true;
  return (gauge < 0 ? rows.length <= MAX_FOOTER_ROWS : gauge === rows.length - 2) && !SHELL_PROMPT.test(last.text);
}

/** A dialog taller than the pane loses its options and its lower rule. Its title and one row of the footer are left. */
function readClippedDialog([gap, ...rows]: Row[]): AgentScreen {
  const body = rows.slice(0, -1);
  const isDialog =
    gap?.text === '' && visibleSpans(body[0])[0]?.bold && body.every(isIndented) && visibleSpans(rows.at(-1))[0]?.dim;
  if (!isDialog) return UNKNOWN;
  return dialogScreen({ question: dedent(body.slice(0, 1)), detail: dedent(body.slice(1)), choices: [] });
}

/** An extension's dialog is a title, its options and a line of hints. pi's own pickers filter and scroll. */
function readDialog(body: Row[]): AgentDialog {
  const paragraphs = paragraphsOf(body);
  const list = paragraphs.at(-2) ?? [];
  const isPlainList =
    list.filter(({ text }) => text.startsWith(' → ')).length === 1 &&
    !list.some(({ text }) => /^ +\(\d+\/\d+\)$/.test(text));
  if (!isPlainList) {
    const title = body.flatMap(visibleSpans).find(({ bold }) => bold);
    const isAboveList = body.findIndex(({ spans }) => title && spans.includes(title)) < 3;
    return menuDialog((isAboveList && title?.text.trim()) || 'A menu is open');
  }

  const options: { label: string; isSelected: boolean }[] = [];
  for (const { text } of list) {
    const last = options.at(-1);
    if (last && !/^ [→ ] /.test(text)) last.label += text;
    else options.push({ label: text.slice(3), isSelected: text.startsWith(' →') });
  }

  const heading = body.slice(0, body.indexOf(list[0] as Row));
  // A dialog with a time limit counts down after its title.
  const [question = '', ...detail] = dedent(heading)
    .replace(/\s\(\d+s\)$/m, '')
    .split('\n');
  return { question, detail: detail.join('\n').trim(), choices: arrowChoices(options) };
}
