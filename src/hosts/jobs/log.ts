import { closeSync, existsSync, openSync, readdirSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { limits } from '../../core/limits.ts';

export type JobStream = 'both' | 'stdout' | 'stderr';

/** One file of a log. Its name says at which byte of the stream it starts. */
type LogSegment = { path: string; start: number; end: number };

const SEGMENT_MEGABYTES = 4;
const SEGMENT_BYTES = SEGMENT_MEGABYTES * 1_000_000;

/** Returns the function that appends to a stream's log. At the limit, the oldest file but the first is deleted. */
export function openLog(folder: string, stream: JobStream): (bytes: Buffer) => void {
  const pathOf = (index: number) => join(folder, `${stream}.${index * SEGMENT_BYTES}`);
  let total = 0;
  let file: { index: number; fd: number } | undefined;
  return (bytes) => {
    try {
      for (let from = 0; from < bytes.length; ) {
        const index = Math.floor(total / SEGMENT_BYTES);
        if (file?.index !== index) {
          const oldest = index - limits.jobLogMegabytes / SEGMENT_MEGABYTES + 1;
          if (oldest > 0) rmSync(pathOf(oldest), { force: true });
          const fd = openSync(pathOf(index), 'a', 0o600);
          if (file) closeSync(file.fd);
          file = { index, fd };
        }
        const room = (index + 1) * SEGMENT_BYTES - total;
        const written = writeSync(file.fd, bytes, from, Math.min(room, bytes.length - from));
        from += written;
        total += written;
      }
    } catch {
      // On a full disk the output is lost, but the job goes on.
    }
  };
}

/** Oldest first. */
export function listSegments(folder: string, stream: JobStream): LogSegment[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(`${stream}.`)) : [];
  return names
    .flatMap((name) => {
      const [path, start] = [join(folder, name), Number(name.slice(stream.length + 1))];
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      return size ? [{ path, start, end: start + size }] : [];
    })
    .sort((one, other) => one.start - other.start);
}

/** The bytes on disk of all a job's logs. */
export const measureOutput = (folder: string): number =>
  (['both', 'stdout', 'stderr'] as const)
    .flatMap((stream) => listSegments(folder, stream))
    .reduce((sum, { start, end }) => sum + end - start, 0);
