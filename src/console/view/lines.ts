import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { bold, dim } from './theme.ts';

/** Draws at any width. Text given to the helpers here must already be safe to print. */
export type Drawing = (width: number) => string[];

export const SEPARATOR = dim(' · ');

const GUTTER = dim('  │ ');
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

export const drawQuoted = (text: string, width: number): string[] => wrapAfter(GUTTER, text, width, GUTTER);

/** Joins parts with a separator, wrapping only between parts. */
export function joinWrapping(parts: string[], width: number): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const joined = `${lines.at(-1)}${SEPARATOR}${part}`;
    if (lines.length > 0 && visibleWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(part);
  }
  return lines;
}

/** Each meaning goes beside its term, or below it on a narrow screen. */
export function drawDefinitions(rows: [term: string, meaning: string][], width: number): string[] {
  const column = maxWidth(rows.map(([term]) => term)) + 4;
  return rows.flatMap(([term, meaning]) =>
    width - column >= NARROWEST_COLUMN
      ? wrapAfter(pad(`  ${term}`, column), meaning, width)
      : [`  ${term}`, ...wrapAfter('    ', meaning, width)],
  );
}

export const drawSection = (title: string, rows: [term: string, meaning: string][], width: number): string[] =>
  [`  ${bold(title)}`].concat(drawDefinitions(rows, width));

export function alignColumns(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => maxWidth(rows.map((row) => row[column] ?? '')));
  const padded = (cell: string, column: number) => pad(cell, widths[column] ?? 0);
  return rows.map((row) => `  ${row.map(padded).join('  ')}`.trimEnd());
}
