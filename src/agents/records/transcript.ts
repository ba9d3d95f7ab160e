import { crc32 } from 'node:zlib';
import type { Host } from '../../hosts/host.ts';
import type { RecordBatch, RecordReader, RecordStep } from '../kind.ts';
import type { Locate } from './candidates.ts';
import { countOf, type Fields, fieldsOf, parseFields, sliceLastTurn } from './json.ts';
import { normalise } from './normalise.ts';

/** Turns one line into steps. Returns undefined for a line in another format. */
type LineParser = (entry: Fields, line: TranscriptLine) => RecordStep[] | undefined | Promise<RecordStep[] | undefined>;

export type TranscriptLine = {
  offset: number;
  /** Parser state between lines. Stored in the cursor, so keep it small. */
  memory: Fields;
  /** Reads again from an earlier offset through this line, for what is too large for `memory`. */
  since(offset: number): Promise<Fields[]>;
};

/** The cursor. `mark` is a checksum of the bytes before `offset`, to detect a replaced file. */
type Cursor = { offset: number; mark?: number; isMidLine: boolean; memory: Fields };

const CHUNK_BYTES = 1 << 20;
/** Longer lines are skipped. Only images and tools' output come near it. */
export const MAX_LINE_BYTES = 16 << 20;
const MARK_BYTES = 256;
const TAIL_BYTES = [1 << 18, 1 << 22];
const NEWLINE = 10;

/** Reads a transcript that grows by one JSON line at a time. */
export function transcriptReader(parse: LineParser, locate: Locate): RecordReader {
  const readEnd = async (host: Host, path: string, windows: number[]) => {
    const size = (await host.stat(path))?.size ?? 0;
    for (let index = 0; ; index++) {
      const offset = Math.max(0, size - (windows[index] as number));
      const position = { offset, isMidLine: offset > 0, memory: {} };
      const batch = await readFrom(host, path, position, parse, size - offset + CHUNK_BYTES);
      const hasPrompt = batch.steps.some(({ type }) => type === 'prompt');
      if (hasPrompt || offset === 0 || index === windows.length - 1)
        return { ...batch, steps: sliceLastTurn(batch.steps) };
    }
  };
  const tail: RecordReader['tail'] = (host, { path }) => readEnd(host, path, TAIL_BYTES);
  return {
    locate: (...args) => locate(...args, tail),
    normalise,
    read: (host, { path }, cursor) => readFrom(host, path, parseCursor(cursor), parse, CHUNK_BYTES),
    tail,
    // Parsing the end, rather than taking the file's size, fills the parser's memory.
    endCursor: async (host, { path }) => (await readEnd(host, path, TAIL_BYTES.slice(0, 1))).cursor,
  };
}

function parseCursor(cursor: string): Cursor {
  const { offset, mark, isMidLine, memory } = parseFields(cursor);
  return {
    offset: Number.isSafeInteger(offset) ? countOf(offset) : 0,
    ...(typeof mark === 'number' && { mark }),
    isMidLine: isMidLine === true,
    memory: fieldsOf(memory),
  };
}

async function readFrom(
  host: Host,
  path: string,
  position: Cursor,
  parse: LineParser,
  chunkBytes: number,
): Promise<RecordBatch> {
  const lead = Math.min(position.offset, MARK_BYTES);
  const base = position.offset - lead;
  let wanted = lead + chunkBytes;
  let bytes = await host.readPart(path, base, wanted);
  if (position.mark !== undefined && crc32(bytes.subarray(0, lead)) !== position.mark) {
    // A file that is gone may come back as it was.
    if (!(await host.stat(path)))
      return { steps: [], cursor: JSON.stringify(position), more: false, recognised: true, restarted: false };
    return { ...(await readFrom(host, path, parseCursor(''), parse, chunkBytes)), restarted: true };
  }
  while (!position.isMidLine && bytes.length === wanted && wanted < MAX_LINE_BYTES && !bytes.includes(NEWLINE, lead)) {
    wanted = Math.min(wanted * 4, MAX_LINE_BYTES);
    bytes = await host.readPart(path, base, wanted);
  }

  const more = bytes.length === wanted;
  const first = bytes.indexOf(NEWLINE, lead);
  // A last line with no newline is still being written: leave it for the next call, unless it is too long.
  const isMidLine = first < 0 && (position.isMidLine || more);
  const end = first < 0 ? (isMidLine ? bytes.length : lead) : bytes.lastIndexOf(NEWLINE) + 1;
  const steps: RecordStep[] = [];
  let [known, unknown] = [0, 0];
  for (const [from, to] of linesIn(bytes, position.isMidLine && first >= 0 ? first + 1 : lead)) {
    const since = async (offset: number) => {
      if (offset >= base) return entriesIn(bytes.subarray(offset - base, to + 1));
      const length = base + to + 1 - offset;
      return length > MAX_LINE_BYTES ? [] : entriesIn(await host.readPart(path, offset, length));
    };
    const entry = parseFields(bytes.toString('utf8', from, to));
    const parsed = await parse(entry, { offset: base + from, memory: position.memory, since });
    if (parsed) known++;
    else unknown++;
    for (const step of parsed ?? []) {
      if (step.type === 'progress' && steps.at(-1)?.type === 'progress') steps.pop();
      steps.push(step);
    }
  }

  // Once a file has been recognised, a stray line of a new type does not undo that.
  if (known > 0) position.memory.isKnown = true;
  const mark = crc32(bytes.subarray(Math.max(0, end - MARK_BYTES), end));
  const cursor = JSON.stringify({ offset: base + end, mark, isMidLine, memory: position.memory } satisfies Cursor);
  return { steps, cursor, more, recognised: unknown === 0 || position.memory.isKnown === true, restarted: false };
}

/** The bounds of each complete, non-empty line. */
function* linesIn(bytes: Buffer, start: number): Generator<[number, number]> {
  for (let from = start, to = bytes.indexOf(NEWLINE, from); to >= 0; from = to + 1, to = bytes.indexOf(NEWLINE, from)) {
    if (to > from) yield [from, to];
  }
}

const entriesIn = (bytes: Buffer) =>
  [...linesIn(bytes, 0)].map(([from, to]) => parseFields(bytes.toString('utf8', from, to)));
