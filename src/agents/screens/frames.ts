import { indentOf, type Row, type Span, sliceRow, toRow, visibleSpans } from './rows.ts';

/** `title` is the text in the upper edge. An inner divider becomes a blank row in `body`. */
export type BorderedBox = { title: string; body: Row[] };

const LOWER_EDGE = /^ *(╰─[─┴]+╯?|\+-[-+]+\+)$/;
const UPPER_EDGE = /^(?:╭─+|\+-+)(?: (.*?) [─-]*)?[─┬-]*[╮+]?$/;
const DIVIDER = /^(├[─┬┴┼]+┤|\+[-+]+\+)$/;
const SIDE = /^[│|]/;

/** The frame, rounded or in ASCII, that these rows end with. One taller than the pane has lost its upper edge. */
export function findFrame(rows: Row[]): BorderedBox | undefined {
  const lower = rows.at(-1);
  if (!lower || !LOWER_EDGE.test(lower.text)) return undefined;
  const left = indentOf(lower);
  const edgeAt = (at: number) => rows[at]?.text.slice(left) ?? '';
  // In ASCII a divider looks like an upper edge, except that a side is above it.
  const isInside = (at: number) => SIDE.test(edgeAt(at)) || (DIVIDER.test(edgeAt(at)) && SIDE.test(edgeAt(at - 1)));
  const top = rows.slice(0, -1).findLastIndex((_, at) => !isInside(at));
  const upper = UPPER_EDGE.exec(edgeAt(top).slice(0, 1000));
  const body = rows
    .slice(top + 1, -1)
    .map((row) => (SIDE.test(row.text.slice(left)) ? withoutEnd(sliceRow(row, left + 2), /[│|█]$/) : toRow([])));
  return { title: upper?.[1] ?? '', body };
}

/** Removes a row's ending, such as a frame's side or a scrollbar. */
export function withoutEnd(row: Row, end: RegExp): Row {
  const last = visibleSpans(row).at(-1);
  const shorten = (span: Span) => ({ ...span, text: span.text.trimEnd().replace(end, '') });
  return toRow(row.spans.map((span) => (span === last ? shorten(span) : span)));
}

/** Replaces the match of `start` with text of the same length, keeping the styles. */
export function replaceStart(row: Row, start: RegExp, replacement: string): Row {
  const text = row.text.replace(start, replacement);
  if (text === row.text) return row;
  let at = 0;
  return toRow(
    row.spans.map((span) => {
      at += span.text.length;
      return { ...span, text: text.slice(at - span.text.length, at) };
    }),
  );
}
