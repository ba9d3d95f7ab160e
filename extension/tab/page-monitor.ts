import type { TabStatus, WaitReason } from '../protocol.ts';
import type { ChatPage } from './page.ts';
import { type NewReply, ReplyDetector } from './replies.ts';

// A site may first draw a cached conversation, and ends a reply in several steps.
const STEADY_MS = 700;
// For this long, a missing element counts as still loading.
const LOADING_MS = 5000;

/** Tracks whether the page has stopped changing, and which replies are new. */
export class PageMonitor {
  readonly replies = new ReplyDetector();
  /** A reply that has not been sent to the service yet. A later one replaces it. */
  unread: NewReply | undefined;
  /** Whether the messages shown belong to the page's address, and have stopped changing. */
  isSteady = false;
  readonly #page: ChatPage;
  #last: { address: string | null; turn: ChatPage['turn'] } | undefined;
  #previousTurn: ChatPage['turn'] | undefined;
  #shape = { text: '', since: 0 };
  #matchedAt = performance.now();

  constructor(page: ChatPage) {
    this.#page = page;
  }

  /** `ownIds` name the messages that may have been left in the box. */
  readStatus(ownIds: string[]): TabStatus {
    const page = this.#page;
    const { address, turn, isReplying, reply } = page;
    const now = performance.now();
    // Without a reload the address changes first, and the last conversation stays on the page for a while.
    if (this.#last && this.#last.address !== address) {
      this.#previousTurn = this.#last.address ? this.#last.turn : undefined;
      this.#matchedAt = now;
    }
    this.#last = { address, turn };
    if (turn.element !== this.#previousTurn?.element || turn.digest !== this.#previousTurn?.digest)
      this.#previousTurn = undefined;
    const isOwnPage = !this.#previousTurn?.element && (address === null || turn.element !== undefined);

    const text = JSON.stringify([address, turn.digest, isReplying, isOwnPage, !isReplying && reply]);
    if (text !== this.#shape.text) this.#shape = { text, since: now };
    this.isSteady = isOwnPage && now - this.#shape.since >= STEADY_MS;

    if (!address || !isOwnPage) this.replies.forget();
    else {
      const snapshot = { address, turn: turn.digest, isReplying, isSteady: this.isSteady, reply };
      this.unread = this.replies.take(snapshot) ?? this.unread;
    }

    if (!page.isChatPage) {
      this.#matchedAt = now;
      return { site: page.site.name, address, wait: 'elsewhere', problem: null };
    }
    const missing = page.check().filter(({ isMet }) => !isMet);
    if (missing.length === 0) this.#matchedAt = now;
    const isMismatch = now - this.#matchedAt >= LOADING_MS;
    return {
      site: page.site.name,
      address,
      wait: isMismatch ? 'mismatch' : missing.length > 0 ? 'loading' : this.#findWait(ownIds),
      problem: isMismatch ? `Not found: ${missing.map(({ name }) => name.toLowerCase()).join('; ')}.` : null,
    };
  }

  #findWait(ownIds: string[]): WaitReason | null {
    const { draft, sendButton, isReplying, isEditing, hasDialog } = this.#page;
    if (isReplying) return 'replying';
    // An empty box with an enabled send button holds an attachment.
    const isDraft = draft.trim() ? !ownIds.some((id) => draft.includes(id)) : sendButton !== undefined;
    if (isDraft || isEditing) return 'draft';
    if (hasDialog) return 'dialog';
    return this.isSteady ? null : 'loading';
  }
}
