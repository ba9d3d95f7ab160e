import { type Row, type Span, type SpanStyle, toRow, trimBlank } from './rows.ts';

const PLAIN: SpanStyle = { bold: false, dim: false, inverse: false, fg: '', bg: '' };
const MAX_ROWS = 400;
const MAX_ROW_CHARACTERS = 50_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: escape sequences are what it parses
const ESCAPE = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\r/g;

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

/** A true colour's strongest channel, from 0 to 255. Other colours count as bright. */
export function brightness(colour: string): number {
  const [mode, ...channels] = colour.split(';').map(Number);
  return mode === 2 ? Math.max(...channels) : 255;
}

function restyle(before: SpanStyle, parameters: string): SpanStyle {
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
