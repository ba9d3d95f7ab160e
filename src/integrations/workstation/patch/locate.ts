import { ClankieError } from '../../../core/errors.ts';
import { oneLine } from '../../../core/text.ts';
import type { PatchBudget } from './budget.ts';
import type { Hunk, HunkLine } from './types.ts';

export type LocatedHunk = { hunk: Hunk; start: number; end: number };

type Normaliser = (line: string) => string;

const PLACES_SHOWN = 10;
// The rough cost of testing a line as an anchor, and of ranking a place. Comparing two lines costs 1.
const ANCHOR_STEPS = 4;
const PLACE_STEPS = 20;
// A long line takes one more step for each so many characters: to compare it, and to search in it.
const COMPARED_CHARACTERS = 256;
const SEARCHED_CHARACTERS = 16;

// Strictest first. Models drop trailing spaces and straighten punctuation. Indentation is meaning, so it must match.
const NORMALISERS: Normaliser[] = [
  (line) => line,
  (line) =>
    line
      .trimEnd()
      .replace(/^\ufeff/, '')
      .replace(/[\u2010-\u2015\u2212]/g, '-')
      .replace(/[\u2018\u2019]/g, "'")
      .replace(/[\u201c\u201d]/g, '"')
      .replaceAll('\u00a0', ' '),
];

/** Finds where each hunk goes, in the order of the file. It refuses rather than guess between two places. */
export function locateHunks(lines: string[], hunks: Hunk[], path: string, budget: PatchBudget): LocatedHunk[] {
  const oldTexts = hunks.map((hunk) => oldLinesOf(hunk).join('\n'));
  const views = NORMALISERS.map((normalise) => ({ normalise, lines: lines.map(normalise) }));
  const placed: LocatedHunk[] = [];
  let [cursor, shift] = [0, 0];

  for (const [number, hunk] of hunks.entries()) {
    const name = `hunk ${number + 1} of ${path}`;
    const old = oldLinesOf(hunk);
    const anchor = findAnchor(lines, hunk.anchors, cursor, name, budget);
    const near = hunk.near === undefined ? undefined : hunk.near + shift;
    let start = near ?? (anchor === undefined || hunk.isAtEnd ? lines.length : anchor + 1);
    if (old.length === 0 && (start < 0 || start > lines.length)) {
      throw new ClankieError('patch_context_not_found', `The place of ${name} is outside the file.`);
    }
    const isWhereSaid = near !== undefined && !hunk.isAtEnd && isAt(lines, old, near);
    if (old.length > 0 && !isWhereSaid) {
      const fits = (at: number) => at >= (anchor ?? 0) && (!hunk.isAtEnd || at + old.length === lines.length);
      const all = views.values().map((view) => findAll(view.lines, old.map(view.normalise), budget).filter(fits));
      const found = all.find((places) => places.length > 0);
      if (!found) throw contextNotFound(name, old, lines);
      // Hunks come in order, as a rule, and may share their context.
      const ahead = found.filter((at) => at + leadOf(hunk) >= cursor);
      const places = ahead.length > 0 ? ahead : found;
      const isNamed = () => anchor !== undefined || countRepeats(oldTexts, number) === places.length;
      budget.spend(places.length > 1 ? hunks.length + found.length * PLACE_STEPS : 0);
      start = choose(places, near, isNamed, name);
    }
    placed.push({ hunk, start, end: start + old.length });
    if (hunk.near !== undefined) shift = start - hunk.near;
    cursor = start + old.length - trailOf(hunk);
  }
  return trimAndOrder(placed, path);
}

const oldLinesOf = ({ lines }: Hunk): string[] => lines.filter(({ sign }) => sign !== '+').map(({ text }) => text);

/** How many lines of context a hunk starts with. All of one that changes nothing count as its place. */
const leadOf = ({ lines }: Hunk) => Math.max(lines.findIndex(isChange), 0);

const trailOf = (hunk: Hunk) => leadOf({ ...hunk, lines: hunk.lines.toReversed() });

const isChange = ({ sign }: HunkLine) => sign !== ' ';

/** A hunk that is repeated once for each place where it fits is not ambiguous. */
const countRepeats = (oldTexts: string[], number: number): number =>
  oldTexts.slice(number).filter((other) => other === oldTexts[number]).length;

const isAt = (lines: string[], sought: string[], at: number) => sought.every((line, step) => lines[at + step] === line);

function findAll(lines: string[], sought: string[], budget: PatchBudget): number[] {
  const places: number[] = [];
  let steps = 0;
  const differs = (line: string, other: string | undefined) => {
    // Lines of different lengths are told apart at once.
    if (line.length === other?.length) steps += Math.floor(line.length / COMPARED_CHARACTERS);
    return line !== other;
  };
  const [first = ''] = sought;
  for (let at = 0; at < lines.length; at++) {
    if (differs(first, lines[at])) continue;
    const mismatch = sought.findIndex((line, step) => differs(line, lines[at + step]));
    if (mismatch < 0) places.push(at);
    budget.spend(steps + (mismatch < 0 ? sought.length : mismatch));
    steps = 0;
  }
  budget.spend(steps + lines.length);
  return places;
}

function findAnchor(lines: string[], anchors: string[], cursor: number, name: string, budget: PatchBudget) {
  const findFrom = (from: number, test: (line: string) => boolean) => {
    for (let at = from; at < lines.length; at++) {
      const line = lines[at] as string;
      budget.spend(ANCHOR_STEPS + Math.floor(line.length / SEARCHED_CHARACTERS));
      if (test(line)) return at;
    }
    return -1;
  };
  let found: number | undefined;
  for (const anchor of anchors) {
    const starts = found === undefined ? [cursor, 0] : [found + 1];
    const tests = [(line: string) => line.trim() === anchor, (line: string) => line.includes(anchor)];
    found = tests
      .values()
      .flatMap((test) => starts.values().map((from) => findFrom(from, test)))
      .find((at) => at >= 0);
    if (found === undefined) {
      throw new ClankieError('patch_context_not_found', `No line has "${oneLine(anchor, 80)}", the anchor of ${name}.`);
    }
  }
  return found;
}

function choose(places: number[], near: number | undefined, isNamed: () => boolean, name: string): number {
  const distance = (at: number) => Math.abs(at - (near ?? 0));
  const [best = 0, second] = places.toSorted((one, other) => distance(one) - distance(other));
  if (second === undefined || (near === undefined ? isNamed() : distance(best) < distance(second))) return best;
  const lines = places.slice(0, PLACES_SHOWN).map((at) => at + 1);
  throw new ClankieError('patch_context_ambiguous', `The lines of ${name} fit in ${places.length} places.`, { lines });
}

function contextNotFound(name: string, old: string[], lines: string[]): ClankieError {
  const present = new Set(lines.map((line) => line.trimEnd()));
  const absent = old.find((line) => !present.has(line.trimEnd()));
  const why =
    absent === undefined
      ? 'are not together at that place'
      : `do not fit: no line is ${JSON.stringify(absent.slice(0, 120))}`;
  return new ClankieError('patch_context_not_found', `The lines of ${name} ${why}.`);
}

/** Drops the context at each hunk's ends, so that only changed lines can overlap. */
function trimAndOrder(placed: LocatedHunk[], path: string): LocatedHunk[] {
  const trimmed = placed
    .filter(({ hunk }) => hunk.lines.some(isChange))
    .map(({ hunk, start, end }) => {
      const [lead, trail] = [leadOf(hunk), trailOf(hunk)];
      const lines = hunk.lines.slice(lead, hunk.lines.length - trail);
      return { hunk: { ...hunk, lines }, start: start + lead, end: end - trail };
    })
    .sort((one, other) => one.start - other.start || one.end - other.end);
  const clash = trimmed.find(({ start }, at) => start < (trimmed[at - 1]?.end ?? 0));
  if (clash) throw new ClankieError('patch_hunks_overlap', `Two hunks change line ${clash.start + 1} of ${path}.`);
  return trimmed;
}
