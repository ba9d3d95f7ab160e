import { limits } from '../../core/limits.ts';

/** Which pages are in front of the owner. A claim lapses, since a phone that is locked may never say that it left. */
export class PagePresence {
  readonly #claimedAt = new Map<string, number>();

  /** Gives the time of this page's last claim if that still held: it has been in front since then. */
  claim(page: string, now: number): number | undefined {
    this.#dropLapsed(now);
    const last = this.#claimedAt.get(page);
    this.#claimedAt.set(page, now);
    return last;
  }

  leave(page: string): void {
    this.#claimedAt.delete(page);
  }

  /** Until when alerts are held back, unless a page says more. It is 0 when none is in front. */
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
