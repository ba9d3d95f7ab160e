import type { Reply } from './page.ts';

/** A glance at a conversation whose own messages are on the page. */
export type PageSnapshot = { address: string; turn: string; isReplying: boolean; isSteady: boolean; reply?: Reply };

export type NewReply = { address: string; turn: string; blocks: string[] };

/** Tells a reply that was written before this tab's eyes, and finished, from history. */
export class ReplyDetector {
  /** The conversation as it was last seen with nothing being written. */
  #rest: { address: string; ending: string; place: number } | undefined;
  #isWatching = false;

  /** It is cheap enough for every change to the page, so that a short reply is not missed. */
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
