import type { AgentDialog, DialogChoice } from '../kind.ts';
import { dedent, indentOf, type Row, unwrap, visibleSpans } from './rows.ts';

export type ListOption = { label: string; description: string; isSelected: boolean; row: Row };

/** `start` and `end` are row indexes, `end` excluded. */
export type OptionList = { options: ListOption[]; start: number; end: number };

const NUMBERED = /^( *(?:([❯›]) |[↑↓] )? ?)(\d{1,2})\. +(?=\S)/;
// Rows beside a list may be this much wider than the list.
const WRAP_MARGIN = 4;
const CHECKBOX = /^\[.\] /;

/** A dialog whose choices cannot be read. */
export const menuDialog = (question: string): AgentDialog => ({ question, detail: '', choices: [] });

export const splitHeading = (heading: Row[], question: Row[]) => ({
  question: unwrap(question),
  detail: dedent(heading.filter((row) => !question.includes(row))),
});

/** The last list numbered from 1. A command or a description may hold numbered lines too, but not in its column. */
export function findNumberedList(rows: Row[]): OptionList | undefined {
  const marks = rows.map(({ text }) => NUMBERED.exec(text));
  const dotOf = (mark: RegExpExecArray) => mark[0].trimEnd().length;
  const pointed = marks.findLast((mark) => mark?.[2]);
  const lastBlock = marks.slice(rows.findLastIndex((row, at) => !row.text && marks[at + 1]) + 1);
  const leftmost = Math.min(...lastBlock.map((mark) => (mark ? dotOf(mark) : 999)));
  const column = pointed ? dotOf(pointed) : leftmost;
  const start = marks.findLastIndex((mark) => mark?.[3] === '1' && Math.abs(dotOf(mark) - column) <= 1);
  if (start < 0) return undefined;

  const options: ListOption[] = [];
  let labelColumn = 0;
  let end = start;
  for (const [index, row] of rows.entries()) {
    if (index < start || !row.text) continue;
    const mark = marks[index];
    const option = options.at(-1);
    if (mark && Number(mark[3]) === options.length + 1 && Math.abs(dotOf(mark) - column) <= 1) {
      labelColumn = mark[0].length;
      const [label = '', ...rest] = row.text.slice(labelColumn).split(/ {2,}/);
      options.push({ label, description: rest.join(' '), isSelected: Boolean(mark[2]), row });
    } else if (option && index === end && indentOf(row) >= labelColumn) {
      const isLabel = !option.description && indentOf(row) === labelColumn && continuesLabel(rows, index);
      if (isLabel) option.label += ` ${row.text.trim()}`;
      else option.description = `${option.description} ${row.text.trim()}`.trim();
    } else break;
    end = index + 1;
  }
  return { options, start, end };
}

/** A wrapped label keeps its colour, and a description has another. With no colours, a label wraps only at a full row. */
function continuesLabel(rows: Row[], at: number): boolean {
  const [before, row] = rows.slice(at - 1) as [Row, Row];
  if (!rows.flatMap(visibleSpans).some(({ fg, dim }) => fg || dim)) {
    const joined = `${before.text} ${row.text.trim().split(' ')[0]}`;
    return rows.every(({ text }) => joined.length > text.length - WRAP_MARGIN);
  }
  const [last, first] = [visibleSpans(before).at(-1), visibleSpans(row)[0]];
  return (last?.fg === first?.fg && last?.dim === first?.dim) || row.text.trimStart().startsWith('·');
}

export function toChoices<T extends { label: string; description?: string }>(
  options: T[],
  keysFor: (index: number, option: T) => string[],
): DialogChoice[] {
  return options.map((option, index) => ({
    id: `${index + 1}`,
    label: option.label,
    ...(option.description && { description: option.description }),
    keys: keysFor(index, option),
  }));
}

export function arrowKeys(from: number, to: number, back = 'up', forth = 'down'): string[] {
  return from < 0 ? [] : [...Array<string>(Math.abs(to - from)).fill(to < from ? back : forth), 'enter'];
}

export function arrowChoices(options: { label: string; isSelected: boolean }[], confirm = 'enter'): DialogChoice[] {
  const selected = options.findIndex(({ isSelected }) => isSelected);
  return toChoices(options, (index) => arrowKeys(selected, index).map((key) => key.replace('enter', confirm)));
}

/** The choices of an agent's own question. Where several can be ticked, Tab moves on. */
export function questionChoices(options: ListOption[], keysFor: (index: number) => string[]): DialogChoice[] {
  const choices = toChoices(options, keysFor);
  if (!options.every(({ label }) => CHECKBOX.test(label))) return choices;
  return [...choices, { id: `${choices.length + 1}`, label: 'Next', keys: keysFor(0).length > 0 ? ['tab'] : [] }];
}
