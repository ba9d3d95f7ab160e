import { ClankieError } from './errors.ts';
import { limits } from './limits.ts';
import { sleep } from './waiting.ts';

// A body up to this size needs no room, so ordinary calls never wait.
const SMALL_BYTES = 16_384;
const STALL_MS = 2000;
const MOST_OPEN = 500;
const LOOK_MS = 50;

/** `movedAt` is when it was given its room, or last received another `SMALL_BYTES`. */
type Upload = { buffer: Uint8Array; most: number; state: 'small' | 'waiting' | 'large'; movedAt: number };

/**
 * Reads request bodies within one budget of memory. A large one is not read until there is room for the most that it
 * may be. One that stalls loses its room to one that waits, so stalled clients cannot keep others out.
 */
export class Uploads {
  /** Oldest first. One that has been dropped is no longer here. */
  readonly #open = new Set<Upload>();

  /** Stops as soon as it has more than `most` bytes, so a longer result means that the body is too long. */
  async read(body: AsyncIterable<Uint8Array> | Uint8Array[], most: number): Promise<Uint8Array> {
    const upload: Upload = { buffer: new Uint8Array(), most, state: 'small', movedAt: 0 };
    this.#open.add(upload);
    for (const oldest of this.#open) if (this.#open.size > MOST_OPEN) this.#drop(oldest);
    let [length, lengthWhenMoved] = [0, 0];
    try {
      for await (const chunk of body) {
        if (upload.state === 'small' && length + chunk.length > SMALL_BYTES) await this.#waitForRoom(upload);
        // The rest of a dropped one is read and thrown away, so that its client gets to hear why.
        if (this.#open.has(upload)) upload.buffer = append(upload.buffer, length, chunk);
        length += chunk.length;
        if (length - lengthWhenMoved >= SMALL_BYTES) [upload.movedAt, lengthWhenMoved] = [Date.now(), length];
        if (length > most) break;
      }
      if (this.#open.has(upload)) return upload.buffer.subarray(0, length);
      throw new ClankieError('too_many_attempts', 'This upload stalled, and was dropped to make room for others.', {
        hint: 'Nothing was begun. Send it again.',
      });
    } finally {
      this.#drop(upload);
    }
  }

  // It polls, since at the Edge a request cannot count on another one to wake it.
  async #waitForRoom(upload: Upload): Promise<void> {
    upload.state = 'waiting';
    for (this.#giveRoom(); upload.state === 'waiting' && this.#open.has(upload); this.#giveRoom()) await sleep(LOOK_MS);
  }

  /** The newest goes first, since a queue of clients that will all stall would otherwise hold it up for minutes. */
  #giveRoom(): void {
    const large = [...this.#open].filter(({ state }) => state === 'large');
    const stalled = large.filter(({ movedAt }) => Date.now() - movedAt > STALL_MS);
    let room = large.reduce<number>((left, { most }) => left - most, limits.uploadBytes);
    for (const waiting of [...this.#open].filter(({ state }) => state === 'waiting').reverse()) {
      while (room < waiting.most) {
        const oldest = stalled.shift();
        if (!oldest) return;
        this.#drop(oldest);
        room += oldest.most;
      }
      Object.assign(waiting, { state: 'large', movedAt: Date.now() });
      room -= waiting.most;
    }
  }

  #drop(upload: Upload): void {
    this.#open.delete(upload);
    upload.buffer = new Uint8Array();
  }
}

/** Copies, because a list of chunks that came a byte at a time would cost far more than their length. */
function append(buffer: Uint8Array, length: number, chunk: Uint8Array): Uint8Array {
  let target = buffer;
  if (length + chunk.length > buffer.length) {
    target = new Uint8Array(Math.max(length + chunk.length, Math.min(length * 2, limits.requestBytes)));
    target.set(buffer.subarray(0, length));
  }
  target.set(chunk, length);
  return target;
}
