import { limits } from '../../core/limits.ts';

/** Which pages the owner is watching. A claim expires, since a locked phone never reports that it left. */
export class PagePresence {
  readonly #claimedAt = new Map<string, number>();

  /** Returns the time of the page's previous claim, unless that has expired. */
  claim(page: string, now: number): number | undefined {
    this.#dropLapsed(now);
    const last = this.#claimedAt.get(page);
    this.#claimedAt.set(page, now);
    return last;
  }

  leave(page: string): void {
    this.#claimedAt.delete(page);
  }

  /** Until when alerts are held back, or 0. */
  heldUntil(now: number): number {
    this.#dropLapsed(now);
    return Math.max(0, ...[...this.#claimedAt.values()].map((at) => at + limits.presenceSeconds * 1000));
  }

  // A claim from the future means that the clock was set back.
  #dropLapsed(now: number): void {
    for (const [page, at] of this.#claimedAt) {
      if (at > now || now - at >= limits.presenceSeconds * 1000) this.#claimedAt.delete(page);
    }
  }
}
