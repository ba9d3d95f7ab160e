import { statSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';
import { codeOf } from '../core/errors.ts';
import { readIfPresent } from '../core/files.ts';
import { LineSplitter } from '../core/lines.ts';
import type { Places } from '../core/places.ts';
import { sleep } from '../core/waiting.ts';

type LogEntry = Record<string, unknown>;

/** The last entries of the log and, with `follow`, each new one, across rotations and restarts. */
export async function* readLog(places: Places, count: number, follow: boolean): AsyncGenerator<LogEntry> {
  const decoder = new StringDecoder('utf8');
  const splitter = new LineSplitter();
  let file: FileHandle | undefined;
  async function readNewLines(): Promise<string[]> {
    file ??= await open(places.log).catch((error) => (codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error)));
    if (!file) return [];
    // Checked before reading, so that the end of a rotated file is not missed.
    const isRotated = statSync(places.log, { throwIfNoEntry: false })?.ino !== (await file.stat()).ino;
    const lines = splitter.take(decoder.write(await file.readFile()));
    if (isRotated) {
      await file.close();
      file = undefined;
    }
    return lines;
  }
  const rotated = readIfPresent(`${places.log}.1`)?.toString().split('\n') ?? [];
  const lines = [...rotated, ...(await readNewLines())].filter(Boolean);
  yield* lines.slice(Math.max(lines.length - count, 0)).map(parse);
  while (follow) {
    await sleep(200);
    yield* (await readNewLines()).filter(Boolean).map(parse);
  }
  await file?.close();
}

// A crash can leave half a line.
function parse(line: string): LogEntry {
  try {
    return JSON.parse(line);
  } catch {
    return { msg: line };
  }
}
