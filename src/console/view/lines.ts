import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { dim } from './theme.ts';

/** Something that can draw itself at any width. The text that these helpers are given must already be inert. */
export type Drawing = (width: number) => string[];

export const SEPARATOR = dim(' · ');

const NARROWEST_COLUMN = 24;

export const fit = (line: string, width: number): string =>
  visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(width, 1), '…');

export const pad = (text: string, width: number): string => text + ' '.repeat(Math.max(width - visibleWidth(text), 0));

export const maxWidth = (texts: string[]): number =>
  texts.reduce((most, text) => Math.max(most, visibleWidth(text)), 0);

/** Wraps text after a mark. Later lines begin with `rest`, or line up under the first. */
export function wrapAfter(mark: string, text: string, width: number, rest = pad('', visibleWidth(mark))): string[] {
  const lines = wrapTextWithAnsi(text.replaceAll('\t', '   '), Math.max(width - visibleWidth(mark), 2));
  return lines.map((line, at) => `${at === 0 ? mark : rest}${line}`);
}

/** Sets parts side by side, and starts a new line rather than break one. */
export function joinWrapping(parts: string[], width: number): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const joined = `${lines.at(-1)}${SEPARATOR}${part}`;
    if (lines.length > 0 && visibleWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(part);
  }
  return lines;
}

/** Terms with their meanings: beside them, or below them where that would leave too little room. */
export function drawDefinitions(rows: [term: string, meaning: string][], width: number): string[] {
  const column = maxWidth(rows.map(([term]) => term)) + 4;
  return rows.flatMap(([term, meaning]) =>
    width - column >= NARROWEST_COLUMN
      ? wrapAfter(pad(`  ${term}`, column), meaning, width)
      : [`  ${term}`, ...wrapAfter('    ', meaning, width)],
  );
}

/** Lines cells up in columns. */
export function alignColumns(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => maxWidth(rows.map((row) => row[column] ?? '')));
  const padded = (cell: string, column: number) => pad(cell, widths[column] ?? 0);
  return rows.map((row) => `  ${row.map(padded).join('  ')}`.trimEnd());
}
