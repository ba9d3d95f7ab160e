import { parsePatch } from 'diff';

// Longer than any header, which holds two paths.
const HELD_BYTES = 65_536;
const [NEWLINE, PLUS, MINUS, AT, LETTER_D] = Buffer.from('\n+-@d');

/** Passes a diff on to `write` as it comes, without the files that `shouldHide` names, and counts what it passes. */
export function filterDiff(write: (bytes: Buffer) => void, shouldHide: (path: string) => boolean) {
  const counts = { files: 0, additions: 0, removals: 0, withheld: 0 };
  let held: Buffer = Buffer.alloc(0);
  let isMidLine = false;
  let isHidden = false;
  let isInHunks = false;

  // Every line of a file's content has a prefix, so none can pass for a header.
  const readLineStart = (bytes: Buffer, start: number, end: number) => {
    const first = bytes[start];
    if (first === LETTER_D && bytes.toString('latin1', start, start + 5) === 'diff ') {
      isHidden = pathsIn(bytes.toString('utf8', start, end).replace(/\n$/, '')).some(shouldHide);
      isInHunks = false;
      counts[isHidden ? 'withheld' : 'files']++;
    } else if (first === AT) isInHunks = true;
    else if (isInHunks && !isHidden && first === PLUS) counts.additions++;
    else if (isInHunks && !isHidden && first === MINUS) counts.removals++;
  };

  const take = (chunk: Buffer) => {
    const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    let start = 0;
    while (start < bytes.length) {
      const lineEnd = bytes.indexOf(NEWLINE as number, start) + 1;
      if (!lineEnd && !isMidLine && bytes.length - start < HELD_BYTES) break;
      const end = lineEnd || bytes.length;
      if (!isMidLine) readLineStart(bytes, start, end);
      if (!isHidden) write(bytes.subarray(start, end));
      [isMidLine, start] = [!lineEnd, end];
    }
    held = bytes.subarray(start);
  };
  return { take, counts };
}

/** Every path that a header could mean: a name with " b/" in it can be read in more than one way. */
function pathsIn(header: string): string[] {
  const names = header.replace(/^diff \S+ /, '');
  if (!header.startsWith('diff --git ')) return [parsePatch(`--- ${names}\n+++ ${names}\n`)[0]?.oldFileName ?? names];
  const { oldFileName, newFileName } = parsePatch(header)[0] ?? {};
  const splits = [...names.matchAll(/ b\//g)].flatMap(({ index }) => [names.slice(0, index), names.slice(index + 1)]);
  return [oldFileName, newFileName, ...splits].flatMap((name) => name?.slice(2) ?? []);
}
