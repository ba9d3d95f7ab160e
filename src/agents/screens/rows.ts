/** `fg` and `bg` are empty for the default colour, and otherwise only good for comparing, or for `brightness`. */
type Style = { bold: boolean; dim: boolean; inverse: boolean; fg: string; bg: string };
export type Span = Style & { text: string };
/** `text` has no trailing space. */
export type Row = { text: string; spans: Span[] };

const PLAIN: Style = { bold: false, dim: false, inverse: false, fg: '', bg: '' };
const MAX_ROWS = 400;
const MAX_ROW_CHARACTERS = 50_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: escape sequences are what it parses
const ESCAPE = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\r/g;
const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/gu;

/** Splits an ANSI read into styled rows, without the blank ones at the bottom. */
export function parseRows(ansi: string): Row[] {
  let style = PLAIN;
  const rows = ansi
    .split('\n')
    .slice(-MAX_ROWS)
    .map((whole) => {
      const line = `${whole.slice(0, MAX_ROW_CHARACTERS)}\r`;
      const spans: Span[] = [];
      let start = 0;
      for (const match of line.matchAll(ESCAPE)) {
        if (match.index > start) spans.push({ ...style, text: line.slice(start, match.index) });
        if (match[1] !== undefined) style = restyle(style, match[1]);
        start = match.index + match[0].length;
      }
      return toRow(spans);
    });
  return trimBlank(rows);
}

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

export const lastAtEdge = (rows: Row[]): number => rows.findLastIndex((row) => !isIndented(row));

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

/** A true colour's strongest channel, from 0 to 255. Other colours count as bright. */
export function brightness(colour: string): number {
  const [mode, ...channels] = colour.split(';').map(Number);
  return mode === 2 ? Math.max(...channels) : 255;
}

function restyle(before: Style, parameters: string): Style {
  let style = { ...before };
  const codes = parameters.split(';');
  for (let index = 0; index < codes.length; index++) {
    const code = Number(codes[index]);
    if (code === 0) style = { ...PLAIN };
    else if (code === 1) style.bold = true;
    else if (code === 2) style.dim = true;
    else if (code === 22) style.bold = style.dim = false;
    else if (code === 7 || code === 27) style.inverse = code === 7;
    else if (code === 38 || code === 48 || code === 58) {
      const colour = codes.slice(index + 1, index + (codes[index + 1] === '2' ? 5 : 3));
      if (code !== 58) style[code === 38 ? 'fg' : 'bg'] = colour.join(';');
      index += colour.length;
    } else if ((code >= 30 && code <= 39) || (code >= 90 && code <= 97)) style.fg = code === 39 ? '' : `${code}`;
    else if ((code >= 40 && code <= 49) || (code >= 100 && code <= 107)) style.bg = code === 49 ? '' : `${code}`;
  }
  return style;
}
