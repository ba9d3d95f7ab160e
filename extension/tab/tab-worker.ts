import type { ChatView, MessageView } from '../../src/client/types.ts';
import { codeOf } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import { clip } from '../../src/core/text.ts';
import type { PortClient } from '../port-client.ts';
import type { TabState, TabStatus } from '../protocol.ts';
import type { ChatPage } from './page.ts';
import type { PageMonitor } from './page-monitor.ts';
import { typeAndSend } from './typing.ts';

// A tab that is up to date gets this long to take a message first.
const BEHIND_MS = 3000;
const REFUSED_MS = 60_000;
// Far longer than any message of Clankie's.
const LONGEST_DRAFT = 100_000;
const AWAY = ['service_lost', 'service_not_running', 'service_unresponsive', 'service_switching'];

/** Reports to the service what the tab sees, and types the messages that the service hands it. */
export class TabWorker {
  readonly #page: ChatPage;
  readonly #lookout: PageMonitor;
  readonly #line: PortClient<TabState>;
  /** Attempts in which this tab is sure that it sent nothing. The service may not know that yet. */
  readonly #unsent = new Set<string>();
  readonly #reported = new Map<string, string>();
  #lastSent: string | undefined;
  #ownersDraft: string | undefined;
  #behindSince: number | undefined;
  #refusedAt = Number.NEGATIVE_INFINITY;

  constructor(page: ChatPage, lookout: PageMonitor, line: PortClient<TabState>) {
    this.#page = page;
    this.#lookout = lookout;
    this.#line = line;
  }

  /** Adds to the status what failed attempts to type have shown. */
  amend(status: TabStatus): TabStatus {
    if (performance.now() - this.#refusedAt < REFUSED_MS)
      return { ...status, wait: 'mismatch', problem: 'The page would not take the text, so it was cleared again.' };
    return this.#page.draft === this.#ownersDraft ? { ...status, wait: status.wait ?? 'draft' } : status;
  }

  /** Returns whether to run again after a delay. */
  async run({ chats, packet, isHeld }: TabState, look: () => TabStatus): Promise<boolean> {
    await this.#handOverReply(chats);
    for (const { address, message, handoff } of chats) {
      if (message) await this.#report(message, address === this.#page.address, look);
      if (handoff) await this.#report(handoff, address !== this.#page.address, look);
    }
    const { address, wait } = look();
    const moving = chats.find(({ handoff }) => handoff?.id === packet && handoff.state === 'queued');
    const due = chats.find((chat) => chat.address === address && chat.due);
    const isBehind = due !== undefined && this.#isBehind(due);
    this.#behindSince = isBehind && !wait && !isHeld ? (this.#behindSince ?? performance.now()) : undefined;
    if (wait || isHeld) return false;
    if (moving && this.#page.isBlank) await this.#send(moving, moving.handoff?.id, look);
    else if (due && !isBehind) await this.#send(due, undefined, look);
    else if (this.#behindSince && performance.now() - this.#behindSince > BEHIND_MS) location.reload();
    return isBehind;
  }

  /** Another tab has sent a message that this one does not show. Sending from here would fork the conversation. */
  #isBehind({ delivered }: ChatView): boolean {
    if (!delivered || delivered.id === this.#lastSent || Date.parse(delivered.at) < performance.timeOrigin)
      return false;
    return this.#page.markOf(delivered.id) === 'absent';
  }

  async #handOverReply(chats: ChatView[]): Promise<void> {
    const reply = this.#lookout.unread;
    // Without the bridge, nothing that the model writes leaves the page.
    if (reply && chats.some(({ address, bridge }) => address === reply.address && bridge)) {
      await this.#line.call('browser.reply', { ...reply, blocks: bound(reply.blocks) }).catch((error) => {
        if (AWAY.includes(codeOf(error) ?? '')) throw error;
      });
    }
    if (this.#lookout.unread === reply) this.#lookout.unread = undefined;
  }

  async #report({ id, kind, state, attempt }: MessageView, mayBeHere: boolean, look: () => TabStatus): Promise<void> {
    if (!attempt) return;
    if (this.#unsent.has(attempt) && state !== 'queued') {
      await this.#line.call('browser.release', { message: id, attempt });
      this.#unsent.delete(attempt);
    }
    const { address } = look();
    if (!mayBeHere || !address || !this.#lookout.isSteady) return;
    const sight = {
      address,
      mark: this.#page.markOf(id),
      tail: this.#page.turn.digest,
      loaded_at: performance.timeOrigin,
    };
    const told = JSON.stringify([attempt, sight]);
    if (this.#reported.get(id) === told || (kind === 'handoff' && sight.mark === 'absent')) return;
    await this.#line.call('browser.see', { message: id, sight });
    this.#reported.set(id, told);
  }

  async #send({ id: chat }: ChatView, handoff: string | undefined, look: () => TabStatus): Promise<void> {
    const page = this.#page;
    const { address, draft, turn } = page;
    const attempt = crypto.randomUUID();
    const deadline = Date.now() + limits.chatTypingSeconds * 1000;
    this.#unsent.add(attempt);
    const message = await this.#line
      .call('browser.claim', { chat, handoff, attempt, tail: turn.digest, draft: clip(draft, LONGEST_DRAFT) })
      .catch((error) => {
        if (AWAY.includes(codeOf(error) ?? '')) throw error;
        this.#unsent.delete(attempt);
        if (codeOf(error) === 'conversation_busy') this.#ownersDraft = draft;
      });
    const now = look();
    if (!message || now.wait || now.address !== address || page.draft !== draft) return;

    this.#unsent.delete(attempt);
    const typing = await typeAndSend(page, message.text, deadline);
    if (typing === 'sent') this.#lastSent = message.id;
    if (typing === 'refused') this.#refusedAt = performance.now();
    if (typing === 'refused' || typing === 'unsent') this.#unsent.add(attempt);
  }
}

/** Cuts oversized calls to just over the limit: the service still refuses them, and they fit in a frame. */
function bound(blocks: string[]): string[] {
  const kept = blocks.slice(0, limits.bridgeCalls + 1);
  const most = limits.bridgeReplyCharacters;
  return kept.join('').length > most ? ['{"tool":'.padEnd(most + 1)] : kept;
}
