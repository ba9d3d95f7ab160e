import type { Reply } from './page.ts';

/** The state of a page that shows its own conversation's messages. */
export type PageSnapshot = { address: string; turn: string; isReplying: boolean; isSteady: boolean; reply?: Reply };

export type NewReply = { address: string; turn: string; blocks: string[] };

/** Tells a reply that this tab watched being written from one that was already there. */
export class ReplyDetector {
  /** The conversation as it was last seen with nothing being written. */
  #rest: { address: string; ending: string; place: number } | undefined;
  #isWatching = false;

  /** Cheap enough to call at every change to the page, so that a short reply is not missed. */
  noteReplying(address: string | null): void {
    if (address === this.#rest?.address) this.#isWatching = true;
  }

  /** The page is on its way elsewhere, or the owner has stopped the reply. */
  forget(): void {
    this.#rest = undefined;
    this.#isWatching = false;
  }

  take({ address, turn, isReplying, isSteady, reply }: PageSnapshot): NewReply | undefined {
    if (address !== this.#rest?.address) this.forget();
    if (isReplying) this.noteReplying(address);
    if (isReplying || (this.#isWatching && !isSteady)) return undefined;
    const [before, wasWatching] = [this.#rest, this.#isWatching];
    const ending = JSON.stringify([turn, reply?.blocks]);
    this.#rest = { address, ending, place: Math.max(before?.place ?? 0, reply?.place || 0) };
    this.#isWatching = false;
    if (!before || !wasWatching || !reply?.blocks.length) return undefined;
    // A message that failed is taken off the page again, and scrolling brings older ones to its end.
    const isOld = ending === before.ending || (reply.place > 0 && reply.place <= before.place);
    return isOld ? undefined : { address, turn, blocks: reply.blocks };
  }
}
