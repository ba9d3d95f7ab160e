const OPENING_MARKS = /(?:[*~]|(?<![\p{L}\p{N}])_)(?=[^\s*_~])|\[/gu;
const MOST_OPENING_MARKS = 1000;

/** Markdown parsing is quadratic in a paragraph's opening marks: 20,000 of them take minutes. */
export function isTooSlowToParse(text: string): boolean {
  const counts = text.split('\n\n').map((paragraph) => paragraph.match(OPENING_MARKS)?.length ?? 0);
  return counts.reduce((sum, count) => sum + count ** 2, 0) > MOST_OPENING_MARKS ** 2;
}
