import { ClankieError } from './errors.ts';
import { limits } from './limits.ts';

// A body that comes a byte at a time costs far more than its length.
const CHUNK_OVERHEAD = 256;

type Upload = { chunks: Uint8Array[]; cost: number };

/**
 * Reads request bodies within one budget of memory. When that is spent, the upload that has been silent longest is
 * dropped, so clients that stall cannot keep out one that does not.
 */
export class Uploads {
  /** The one that was last heard from comes last. */
  readonly #open = new Set<Upload>();
  #cost = 0;

  /** Stops as soon as it has more than `most` bytes, so a longer result means that the body is too long. */
  async read(body: AsyncIterable<Uint8Array> | Uint8Array[], most: number): Promise<Uint8Array> {
    const upload: Upload = { chunks: [], cost: 0 };
    this.#open.add(upload);
    let length = 0;
    try {
      for await (const chunk of body) {
        length += chunk.length;
        // The rest of a dropped one is read and thrown away, so that its client gets to hear why.
        if (this.#open.has(upload)) this.#keep(upload, chunk);
        if (length > most) break;
      }
      if (this.#open.has(upload)) return concatenate(upload.chunks, length);
      throw new ClankieError('too_many_attempts', 'This upload stalled, and was dropped to make room for others.', {
        hint: 'Nothing was begun. Send it again.',
      });
    } finally {
      this.#drop(upload);
    }
  }

  #keep(upload: Upload, chunk: Uint8Array): void {
    upload.chunks.push(chunk);
    upload.cost += chunk.length + CHUNK_OVERHEAD;
    this.#cost += chunk.length + CHUNK_OVERHEAD;
    this.#open.delete(upload);
    this.#open.add(upload);
    for (const oldest of this.#open) {
      if (this.#cost <= limits.uploadBytes) break;
      if (oldest.cost > 0) this.#drop(oldest);
    }
  }

  #drop(upload: Upload): void {
    if (this.#open.delete(upload)) this.#cost -= upload.cost;
    upload.chunks = [];
  }
}

function concatenate(chunks: Uint8Array[], length: number): Uint8Array {
  const whole = new Uint8Array(length);
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}
