import { ClankieError } from './errors.ts';
import { limits } from './limits.ts';
import { sleep } from './waiting.ts';

// A body up to this size is outside the budget, so ordinary calls never wait.
const SMALL_BYTES = 16_384;
const STALL_MS = 2000;
const MAX_OPEN = 500;
const POLL_MS = 50;

/** `progressAt` is when the upload got its budget, or last received another `SMALL_BYTES`. */
type Upload = { buffer: Uint8Array; maxBytes: number; state: 'small' | 'waiting' | 'large'; progressAt: number };

/**
 * Reads request bodies within one memory budget. A large body is not read until its maximum size fits. A stalled upload
 * loses its share to a waiting one, so that slow clients cannot lock others out.
 */
export class Uploads {
  /** Oldest first. A dropped upload is removed. */
  readonly #open = new Set<Upload>();

  /** Stops once it has more than `maxBytes`, so a longer result means that the body is too long. */
  async read(body: AsyncIterable<Uint8Array> | Uint8Array[], maxBytes: number): Promise<Uint8Array> {
    const upload: Upload = { buffer: new Uint8Array(), maxBytes, state: 'small', progressAt: 0 };
    this.#open.add(upload);
    for (const oldest of this.#open) if (this.#open.size > MAX_OPEN) this.#drop(oldest);
    let [length, lengthAtProgress] = [0, 0];
    try {
      for await (const chunk of body) {
        if (upload.state === 'small' && length + chunk.length > SMALL_BYTES) await this.#waitForBudget(upload);
        // The rest of a dropped upload is read and discarded, so that its client receives the error.
        if (this.#open.has(upload)) upload.buffer = append(upload.buffer, length, chunk);
        length += chunk.length;
        if (length - lengthAtProgress >= SMALL_BYTES) [upload.progressAt, lengthAtProgress] = [Date.now(), length];
        if (length > maxBytes) break;
      }
      if (this.#open.has(upload)) return upload.buffer.subarray(0, length);
      throw new ClankieError('too_many_attempts', 'This upload stalled, and was dropped to make room for others.', {
        hint: 'Nothing was begun. Send it again.',
      });
    } finally {
      this.#drop(upload);
    }
  }

  // Polls, because at the Edge one request cannot rely on another to wake it.
  async #waitForBudget(upload: Upload): Promise<void> {
    upload.state = 'waiting';
    for (this.#grantBudget(); upload.state === 'waiting' && this.#open.has(upload); this.#grantBudget())
      await sleep(POLL_MS);
  }

  /** Newest first: behind a queue of clients that will all stall, an upload would wait for minutes. */
  #grantBudget(): void {
    const large = [...this.#open].filter(({ state }) => state === 'large');
    const stalled = large.filter(({ progressAt }) => Date.now() - progressAt > STALL_MS);
    let budget = large.reduce<number>((left, { maxBytes }) => left - maxBytes, limits.uploadBytes);
    for (const waiting of [...this.#open].filter(({ state }) => state === 'waiting').reverse()) {
      while (budget < waiting.maxBytes) {
        const oldest = stalled.shift();
        if (!oldest) return;
        this.#drop(oldest);
        budget += oldest.maxBytes;
      }
      Object.assign(waiting, { state: 'large', progressAt: Date.now() });
      budget -= waiting.maxBytes;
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
