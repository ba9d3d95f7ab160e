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
  const tail = new Tail(places.log);
  const rotated = readIfPresent(`${places.log}.1`)?.toString().split('\n') ?? [];
  const lines = [...rotated, ...(await tail.readMore())].filter(Boolean);
  yield* lines.slice(Math.max(lines.length - count, 0)).map(parse);
  while (follow) {
    await sleep(200);
    yield* (await tail.readMore()).filter(Boolean).map(parse);
  }
  await tail.close();
}

class Tail {
  readonly #path: string;
  readonly #decoder = new StringDecoder('utf8');
  readonly #splitter = new LineSplitter();
  #file: FileHandle | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  async readMore(): Promise<string[]> {
    this.#file ??= await open(this.#path).catch((error) =>
      codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error),
    );
    if (!this.#file) return [];
    // Checked before reading, so that the end of a rotated file is not missed.
    const isRotated = statSync(this.#path, { throwIfNoEntry: false })?.ino !== (await this.#file.stat()).ino;
    const lines = this.#splitter.take(this.#decoder.write(await this.#file.readFile()));
    if (isRotated) await this.close();
    return lines;
  }

  async close(): Promise<void> {
    await this.#file?.close();
    this.#file = undefined;
  }
}

// A crash can leave half a line.
function parse(line: string): LogEntry {
  try {
    return JSON.parse(line);
  } catch {
    return { msg: line };
  }
}
