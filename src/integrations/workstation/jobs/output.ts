import { limits } from '../../../core/limits.ts';
import { type JobStream, listSegments } from '../../../hosts/jobs/log.ts';
import { localHost } from '../../../hosts/local.ts';
import { CHARACTER_BYTES, countContinuationBytes, cutAt, wholeCharacters } from '../paging.ts';

type Request = { stream: JobStream; offset?: number; limit?: number; tail?: boolean };

/** A page of a job's output. Offsets count all that it ever wrote, and what is no longer kept is skipped. */
export async function readOutput(folder: string, request: Request, isRunning: boolean) {
  const { stream, offset = 0, limit = limits.execOutputBytes, tail } = request;
  const segments = listSegments(folder, stream);
  const total = segments.at(-1)?.end ?? 0;
  const wanted = Math.min(tail ? Math.max(offset, total - limit) : offset, total);
  let start = wanted;
  let bytes = Buffer.alloc(0);
  for (const segment of segments) {
    const at = start + bytes.length;
    if (segment.end <= at) continue;
    if (bytes.length > 0 && (segment.start > at || bytes.length > limit)) break;
    if (segment.start > at) start = segment.start;
    const from = start + bytes.length - segment.start;
    const length = Math.min(limit + CHARACTER_BYTES - bytes.length, segment.end - segment.start - from);
    bytes = Buffer.concat([bytes, await localHost.readPart(segment.path, from, length)]);
  }

  // A running job may have written only half of its last character so far.
  const end = cutAt(isRunning ? bytes.subarray(0, wholeCharacters(bytes)) : bytes, limit);
  const stray = start === offset ? 0 : Math.min(countContinuationBytes(bytes), end);
  return {
    text: bytes.toString('utf8', stray, end),
    offset: start + stray,
    next_offset: start + end,
    bytes_total: total,
    skipped_bytes: start - wanted,
    truncated: start + Math.min(bytes.length, limit) < total,
  };
}

/** A short output whole. Of a long one, the start and more of the end, where the result usually is. */
export async function readSummary(folder: string, isRunning: boolean) {
  const read = (request: Omit<Request, 'stream'>) => readOutput(folder, { stream: 'both', ...request }, isRunning);
  const whole = await read({});
  if (!whole.truncated) return { output: whole.text, truncated: false, next_offset: whole.next_offset };
  const head = await read({ limit: limits.execOutputBytes / 4 });
  const tail = await read({ offset: head.next_offset, limit: limits.execOutputBytes - head.next_offset, tail: true });
  const gap = `\n[${tail.offset - head.next_offset} bytes left out, from offset ${head.next_offset}]\n`;
  return { output: head.text + gap + tail.text, truncated: true, next_offset: tail.next_offset };
}
