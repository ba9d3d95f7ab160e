/** `fg` and `bg` are empty for the default colour, and otherwise only good for comparing, or for `brightness`. */
export type SpanStyle = { bold: boolean; dim: boolean; inverse: boolean; fg: string; bg: string };
export type Span = SpanStyle & { text: string };
/** `text` has no trailing space. */
export type Row = { text: string; spans: Span[] };

const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/gu;

export function toRow(spans: Span[]): Row {
  const text = spans.map((span) => span.text).join('');
  return { spans, text: text.trimEnd() };
}

/** A row that is off the screen counts as blank. */
export const textOf = (row: Row | undefined): string => row?.text ?? '';

export const trimBlank = (rows: Row[]): Row[] => rows.slice(0, rows.findLastIndex(({ text }) => text) + 1);

export const visibleSpans = (row: Row | undefined): Span[] => row?.spans.filter(({ text }) => text.trim()) ?? [];

export const indentOf = ({ text }: Row): number => text.length - text.trimStart().length;

/** Blank, or clear of the left edge, where an agent's frames and a shell's prompts begin. */
export const isIndented = ({ text }: Row): boolean => text === '' || text.startsWith(' ');

export const findLastUnindented = (rows: Row[]): number => rows.findLastIndex((row) => !isIndented(row));

/** The approximate width in columns. */
export const widthOf = (text: string): number => [...text.replace(/\p{M}/gu, '').replace(WIDE, '  ')].length;

export function sliceRow({ spans }: Row, from: number, to = Number.POSITIVE_INFINITY): Row {
  const kept: Span[] = [];
  let column = 0;
  for (const span of spans) {
    const width = widthOf(span.text);
    if (column >= from && column + width <= to) kept.push(span);
    else if (column < to && column + width > from) {
      let text = '';
      let at = column;
      for (const character of span.text) {
        if (at >= from && at < to) text += character;
        at += widthOf(character);
      }
      kept.push({ ...span, text });
    }
    column += width;
  }
  return toRow(kept);
}

/** Runs of rows between blank ones. */
export function paragraphsOf(rows: Row[]): Row[][] {
  const paragraphs: Row[][] = [[]];
  for (const row of rows) {
    if (row.text) paragraphs.at(-1)?.push(row);
    else paragraphs.push([]);
  }
  return paragraphs.filter(({ length }) => length > 0);
}

/** Wrapped rows as one line. */
export const unwrap = (rows: Row[] = []): string => rows.map(({ text }) => text.trim()).join(' ');

/** Joins rows into lines, without their common margin. */
export function dedent(rows: Row[]): string {
  const margin = Math.min(...rows.filter(({ text }) => text).map(indentOf));
  const lines = rows.map(({ text }) => text.slice(margin));
  return lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .replace(/^\n+/, '')
    .trimEnd();
}
