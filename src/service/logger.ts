import { basename } from 'node:path';
import type { Writable } from 'node:stream';
import { multistream, pino } from 'pino';
import { createStream } from 'rotating-file-stream';
import { messageOf } from '../core/errors.ts';
import { makePrivateDirectory } from '../core/files.ts';
import { limits } from '../core/limits.ts';
import type { Log } from '../core/log.ts';
import type { Places } from '../core/places.ts';

const FOLD_MS = 60_000;
const MOST_FOLDED = 200;

export function openLog(places: Places) {
  makePrivateDirectory(places.logs);
  let [file, isClosed] = [openFile(places), false];
  // A stream that has failed, as on a full disk, must be reopened. Its last line may be half written.
  function write(line: string): void {
    const hasFailed = file.destroyed;
    if (hasFailed && !isClosed) file = openFile(places);
    file.write(hasFailed ? `\n${line}` : line);
  }
  const streams = [{ stream: { write } }, ...(process.stderr.isTTY ? [{ stream: process.stderr }] : [])];
  const plain = pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, multistream(streams));
  const { log, flush } = foldRepeats(plain);
  function close(): Promise<void> {
    flush();
    isClosed = true;
    return new Promise((resolve) => (file.destroyed ? resolve() : file.end(resolve)));
  }
  return { log, close };
}

function openFile({ log, logs }: Places): Writable {
  const options = { path: logs, size: `${limits.logMegabytes}M` as const, rotate: limits.logFiles - 1, mode: 0o600 };
  const file: Writable = createStream(basename(log), options);
  // A log that cannot be written must not stop the service.
  return file.on('error', (error) => console.error(`Cannot write the log: ${error.message}`));
}

/** A warning or error is written at once. Its repeats become one line a minute, so that they cannot rotate the rest away. */
function foldRepeats(plain: Log): { log: Log; flush(): void } {
  const recent = new Map<string, { repeated: number; write(repeated: number): void }>();
  let timer: NodeJS.Timeout | undefined;

  function flush() {
    clearTimeout(timer);
    for (const [key, entry] of recent) {
      if (entry.repeated === 0) recent.delete(key);
      else entry.write(entry.repeated);
      entry.repeated = 0;
    }
    timer = recent.size > 0 ? setTimeout(flush, FOLD_MS).unref() : undefined;
  }

  const fold = (level: 'warn' | 'error') => (fields: Record<string, unknown>, message: string) => {
    const key = JSON.stringify([level, message, { ...fields, err: fields.err && messageOf(fields.err) }]);
    const seen = recent.get(key);
    if (seen) return void seen.repeated++;
    plain[level](fields, message);
    if (recent.size >= MOST_FOLDED) return;
    recent.set(key, { repeated: 0, write: (repeated) => plain[level]({ ...fields, repeated }, message) });
    timer ??= setTimeout(flush, FOLD_MS).unref();
  };
  return { log: { info: plain.info.bind(plain), warn: fold('warn'), error: fold('error') }, flush };
}
