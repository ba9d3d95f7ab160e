import { closeSync, createReadStream, readSync } from 'node:fs';
import { ClankieError } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import { plural } from '../../../core/text.ts';
import { BytePage, countContinuationBytes } from '../paging.ts';
import type { ResolvedPath } from '../roots/path-policy.ts';
import type { WorkstationInput } from '../shapes.ts';
import { detectFormat, isLatin, notText, SNIFF_BYTES, type TextFormat } from './encoding.ts';
import { notFound, openFile, versionOf } from './open.ts';

const USUAL_LINES = 200;
const CHUNK_BYTES = 1 << 20;

/** One page of a text file. The file passes through in pieces, so its size costs time and no memory. */
export async function readPage(spot: ResolvedPath, input: WorkstationInput<'fs.read'>, signal: AbortSignal) {
  const { start_line: start, end_line: end = start + USUAL_LINES - 1, offset = 0 } = input;
  if (end < start) throw new ClankieError('invalid_input', 'end_line is before start_line.');
  const { chunks, format, version } = openText(spot, signal);
  const page = new BytePage(offset, input.max_bytes);
  const { total, firstLineBytes } = await pickLines(chunks, start, end, page);
  if (start > Math.max(total, 1)) throw new ClankieError('invalid_input', `${spot.path} has ${plural(total, 'line')}.`);
  if (offset > 0 && offset >= firstLineBytes) {
    throw new ClankieError('invalid_input', `Line ${start} has ${plural(firstLineBytes, 'byte')}.`);
  }

  const { bytes, next } = page.finish();
  const inLatin = isLatin(bytes.subarray(offset > 0 ? countContinuationBytes(bytes) : 0));
  const content = bytes.toString(inLatin ? 'latin1' : 'utf8');
  const isMidLine = next !== null && !content.endsWith('\n');
  const last = content === '' ? 0 : start + content.replace(/\n$/, '').split('\n').length - 1;
  const truncated = next !== null || last < total;
  const result = {
    path: spot.path,
    content,
    lines: { start, end: last, total },
    next_start_line: truncated ? last + (isMidLine ? 0 : 1) : null,
    next_offset: isMidLine ? next : null,
    truncated,
    truncated_by: truncated ? (next === null ? ('lines' as const) : ('bytes' as const)) : null,
    encoding: inLatin ? 'latin1' : format.encoding,
  };
  return { result, version };
}

async function pickLines(chunks: AsyncIterable<Buffer>, start: number, end: number, page: BytePage) {
  let line = 1;
  let isLineBegun = false;
  let firstLineBytes = 0;
  for await (const chunk of chunks) {
    for (let from = 0; from < chunk.length; ) {
      const lineEnd = chunk.indexOf(10, from) + 1;
      const to = lineEnd || chunk.length;
      if (line >= start && line <= end) page.add(chunk.subarray(from, to));
      if (line === start) firstLineBytes += to - from;
      if (lineEnd) line++;
      isLineBegun = !lineEnd;
      from = to;
    }
  }
  return { total: isLineBegun ? line : line - 1, firstLineBytes };
}

function openText(spot: ResolvedPath, signal: AbortSignal) {
  const file = openFile(spot);
  if (!file) throw notFound(spot);
  const { fd, facts } = file;
  try {
    if (facts.size > limits.readFileBytes) {
      throw new ClankieError('limit_exceeded', `${spot.path} is over ${limits.readFileBytes} bytes.`);
    }
    const head = Buffer.alloc(SNIFF_BYTES);
    const format = detectFormat(head.subarray(0, readSync(fd, head, 0, head.length, 0)));
    if (!format) throw notText(spot.path);
    // A log that is still growing is read as far as it had come.
    const range = { start: format.bomBytes, end: Math.max(facts.size - 1, format.bomBytes) };
    const stream = createReadStream('', { fd, ...range, highWaterMark: Math.min(CHUNK_BYTES, facts.size + 1) });
    return { chunks: asUtf8(stream, format, signal), format, version: versionOf(facts) };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

async function* asUtf8(chunks: AsyncIterable<Buffer>, { encoding }: TextFormat, signal: AbortSignal) {
  const decoder = encoding === 'utf-8' ? undefined : new TextDecoder(encoding);
  for await (const chunk of chunks) {
    if (signal.aborted) throw new ClankieError('cancelled', 'The read was given up.');
    yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
  }
}
