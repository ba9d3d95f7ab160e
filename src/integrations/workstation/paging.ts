/** How many of these bytes make a page that ends on a whole character. */
export function wholeCharacters(bytes: Buffer): number {
  for (let at = bytes.length - 1; at >= Math.max(0, bytes.length - 3); at--) {
    const byte = bytes.readUInt8(at);
    if (isContinuation(byte)) continue;
    const size = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
    return at + size > bytes.length ? at : bytes.length;
  }
  return bytes.length;
}

/** How many bytes at the start belong to a character that began earlier. */
export function countContinuationBytes(bytes: Buffer): number {
  let count = 0;
  while (count < 3 && isContinuation(bytes[count] ?? 0)) count++;
  return count;
}

/** Where to cut so as to keep `most` bytes at most, or the first character if that alone is more. */
export function cutAt(bytes: Buffer, most: number): number {
  if (bytes.length <= most) return bytes.length;
  return wholeCharacters(bytes.subarray(0, most)) || 1 + countContinuationBytes(bytes.subarray(1));
}

/** The longest UTF-8 character, and so how far past its page a reader must look. */
export const CHARACTER_BYTES = 4;

/** Keeps one page of a stream of any length, and counts the rest. */
export class BytePage {
  total = 0;
  readonly #offset: number;
  readonly #most: number;
  readonly #pieces: Buffer[] = [];

  constructor(offset: number, most: number) {
    this.#offset = offset;
    this.#most = most;
  }

  add(bytes: Buffer): void {
    const from = Math.max(0, this.#offset - this.total);
    const to = Math.min(bytes.length, this.#offset + this.#most + CHARACTER_BYTES - this.total);
    if (from < to) this.#pieces.push(bytes.subarray(from, to));
    this.total += bytes.length;
  }

  /** Whole lines, unless the first alone is too long. `next` is the offset of the next page, if there is one. */
  finish(): { bytes: Buffer; next: number | null } {
    const all = Buffer.concat(this.#pieces);
    if (all.length <= this.#most) return { bytes: all, next: null };
    const end = all.lastIndexOf(10, this.#most - 1) + 1 || cutAt(all, this.#most);
    return { bytes: all.subarray(0, end), next: this.#offset + end < this.total ? this.#offset + end : null };
  }
}

const isContinuation = (byte: number) => (byte & 0xc0) === 0x80;
