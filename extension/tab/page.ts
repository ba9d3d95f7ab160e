import type { PageObservation } from '../../src/client/types.ts';
import { isMeantAsCall } from '../../src/core/chats.ts';
import type { PageCheck } from '../protocol.ts';
import type { SiteAdapter } from '../sites/site.ts';

const DISABLED = ':disabled, [aria-disabled="true"], [class*="button--disabled"]';
const DIALOG = 'dialog[open], [role="dialog"][aria-modal="true"], [role="alertdialog"]';

/** The model's last message, when nothing follows it. `blocks` are those of its code blocks that are meant as calls. */
export type Reply = { blocks: string[]; place: number };

/** Reads the open page through its site's adapter. It changes nothing. */
export class ChatPage {
  readonly site: SiteAdapter;

  constructor(site: SiteAdapter) {
    this.site = site;
  }

  get address(): string | null {
    const id = this.site.conversation.exec(location.pathname)?.[1];
    return id ? `${this.site.host}/${id}` : null;
  }

  /** Undefined unless exactly one is visible. */
  get composer(): HTMLElement | undefined {
    const found = findShown(this.site.composer);
    return found.length === 1 ? found[0] : undefined;
  }

  get draft(): string {
    const { composer } = this;
    return (composer instanceof HTMLTextAreaElement ? composer.value : composer?.textContent) ?? '';
  }

  /** The owner is rewriting an earlier message, or writing elsewhere on the page. */
  get isEditing(): boolean {
    const field = document.activeElement;
    if (!(field instanceof HTMLElement) || field === this.composer) return false;
    return Boolean(field instanceof HTMLTextAreaElement ? field.value : field.isContentEditable && field.textContent);
  }

  /** Undefined while the button is disabled. */
  get sendButton(): HTMLElement | undefined {
    const found = findShown(this.site.send).filter((button) => !button.matches(DISABLED));
    return found.length === 1 ? found[0] : undefined;
  }

  get isReplying(): boolean {
    return findShown(this.site.stop, this.site.streaming).length > 0;
  }

  get hasDialog(): boolean {
    return findShown(DIALOG).length > 0;
  }

  /** A site has other pages too, such as its settings, on which nothing is expected. */
  get isChatPage(): boolean {
    return this.address !== null || location.pathname === this.site.start;
  }

  get isBlank(): boolean {
    return location.pathname === this.site.start && this.#listMessages().length === 0;
  }

  /** The last message on the owner's side, and a digest that tells it from the others. */
  get turn(): { element: Element | undefined; digest: string } {
    const asked = [...document.querySelectorAll(this.site.user)];
    const element = asked.at(-1);
    const id = (element && this.site.idOf?.(element)) ?? asked.length;
    return { element, digest: digest(`${id} ${element?.textContent?.replace(/\s+/g, '')}`) };
  }

  get reply(): Reply | undefined {
    const { assistant, aside, placeOf } = this.site;
    const last = this.#listMessages().at(-1);
    if (!last?.matches(assistant) || this.#hasFailedAfter(this.turn.element)) return undefined;
    const isOwn = (block: Element) => !block.closest(['blockquote', aside].filter(Boolean).join());
    // A block's frame may hold its language and a button, and may itself be a `pre`.
    const blocks = [...last.querySelectorAll('pre:not(:has(pre))')].filter(isOwn);
    return {
      blocks: blocks.map((block) => (block.querySelector('code') ?? block).textContent ?? '').filter(isMeantAsCall),
      place: placeOf?.(last) ?? 0,
    };
  }

  /** How far a message of Clankie's has got. Only the owner's side counts, since a reply may quote its id. */
  markOf(id: string): PageObservation['mark'] {
    const { user, assistant } = this.site;
    const messages = this.#listMessages();
    const at = messages.findLastIndex((each) => each.matches(user) && each.textContent?.includes(`Clankie ${id}`));
    if (at < 0) return 'absent';
    const next = messages[at + 1];
    if (next?.matches(assistant) && next.textContent?.trim() && !this.#hasFailedAfter(messages[at])) return 'answered';
    return this.isReplying ? 'answering' : 'shown';
  }

  check(): PageCheck[] {
    const { send, idle, stop, user, assistant } = this.site;
    const checks = [
      { name: 'A conversation, by its address', isMet: this.isChatPage },
      { name: 'One box to write in', isMet: this.composer !== undefined },
      { name: 'A button to send with', isMet: findShown(send, idle, stop).length > 0 },
    ];
    if (!this.address) return checks;
    return [
      ...checks,
      { name: 'Your messages', isMet: document.querySelector(user) !== null },
      { name: "The model's replies", isMet: document.querySelector(assistant) !== null || this.isReplying },
    ];
  }

  #listMessages(): Element[] {
    return [...document.querySelectorAll(`${this.site.user}, ${this.site.assistant}`)];
  }

  #hasFailedAfter(message: Element | undefined): boolean {
    const follows = (notice: Element) =>
      (message?.compareDocumentPosition(notice) ?? 0) & Node.DOCUMENT_POSITION_FOLLOWING;
    return findShown(this.site.failure).some(follows);
  }
}

function findShown(...selectors: (string | undefined)[]): HTMLElement[] {
  const selector = selectors.filter(Boolean).join();
  return selector ? [...document.querySelectorAll<HTMLElement>(selector)].filter((each) => each.checkVisibility()) : [];
}

// FNV-1a, because `crypto.subtle` is asynchronous and the page could change meanwhile.
function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return `${text.length}-${(hash >>> 0).toString(36)}`;
}
