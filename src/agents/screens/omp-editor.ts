import { withoutEnd } from './frames.ts';
import { findLastUnindented, isIndented, type Row, sliceRow, textOf, trimBlank, visibleSpans } from './rows.ts';

/** `above` is all that precedes the editor and its status line. */
export type Editor = { lines: Row[]; status: Row; above: Row[] };

const isRule = (row: Row | undefined) => /^─.*─$/.test(textOf(row));

/** omp's editor at the foot of these rows, in any of the shapes that its `composer.shape` setting offers. */
export const findEditor = (rows: Row[]): Editor | undefined =>
  findBoxed(rows) ?? findBelowStatus(rows) ?? findAboveStatus(rows);

/** `box`: the status is in the upper edge, and the last line in the lower. */
function findBoxed(rows: Row[]): Editor | undefined {
  const top = rows.slice(0, -1).findLastIndex(({ text }) => !/^[│|]/.test(text));
  const status = rows[top];
  if (!status || !/^(╭──|\+--) .*[╮+]$/.test(status.text) || !/^(╰─|\+-) .*[╯+]$/.test(textOf(rows.at(-1))))
    return undefined;
  const lines = rows.slice(top + 1).map((row) => withoutEnd(sliceRow(row, 3), /([─-]?[╯+]|[│|█])$/));
  return { lines, status, above: rows.slice(0, top) };
}

/** `band`, the default: a status line, then `╰─` before the first line. Completions are listed below. */
function findBelowStatus(rows: Row[]): Editor | undefined {
  const first = rows.findLastIndex(({ text }) => /^╰─( |$)/.test(text));
  const status = rows[first - 1];
  const menu = rows.findIndex(({ text }, at) => at > first && text !== '' && !text.startsWith('   '));
  const lines = rows.slice(first, menu < 0 ? undefined : menu).map((row) => sliceRow(row, 3));
  const isCompleting = /^[❯>\uf054] +\S/.test(textOf(rows[menu])) && Boolean(lines[0]?.text);
  // A two-line shell prompt may have the same `╰─`, under a `╭`.
  if (!status?.text || status.text.startsWith('╭') || (menu >= 0 && !(isCompleting && isIndented(rows.at(-1) as Row))))
    return undefined;
  return { lines, status, above: rows.slice(0, first - 1) };
}

/** The other shapes have the status line last. */
function findAboveStatus(rows: Row[]): Editor | undefined {
  const status = rows.at(-1);
  if (!status || !isStatusBar(status)) return undefined;
  const body = rows.slice(0, -1);
  const isClosed = isRule(body.at(-1));
  const inner = isClosed ? body.slice(0, -1) : body;
  const found = (start: number, margin: number, lines = inner.slice(start)): Editor => ({
    lines: lines.map((row) => withoutEnd(sliceRow(row, margin), /[▌█]$/)),
    status,
    above: inner.slice(0, isRule(inner[start - 1]) ? start - 1 : start),
  });

  // `field` and `rail` mark each line, and leave a gap below.
  const marked = trimBlank(inner);
  if (!isClosed && /^[▐▎]/.test(textOf(marked.at(-1)))) {
    const start = marked.findLastIndex(({ text }) => !/^[▐▎]/.test(text)) + 1;
    return found(start, 2, marked.slice(start));
  }
  // `claude`, `borderless` and `rule` mark the first line. `rule` leaves a gap below.
  const start = findLastUnindented(inner);
  const hasGap = !isClosed && isRule(inner[start - 1]);
  if (/^❯( |$)/.test(textOf(inner[start]))) return found(start, 2, inner.slice(start, hasGap ? -1 : undefined));
  // `pi` has only its rules.
  return isClosed && isRule(inner[start]) && start < inner.length - 1 ? found(start + 1, 1) : undefined;
}

/** Indented by one column, with coloured separators. Other agents' footers are indented by more, or not at all. */
export const isStatusBar = (row: Row): boolean =>
  /^ \S/.test(row.text) && visibleSpans(row).some(({ text, fg }) => fg !== '' && /^[·-]$/.test(text));
