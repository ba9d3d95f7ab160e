import type { ChatView, MessageView } from '../../src/client/types.ts';
import { hasCode } from '../../src/core/errors.ts';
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
const UNAVAILABLE_CODES = ['service_lost', 'service_not_running', 'service_unresponsive', 'service_switching'];

/** Reports to the service what the tab sees, and types the messages that the service hands it. */
export class TabWorker {
  readonly #page: ChatPage;
  readonly #monitor: PageMonitor;
  readonly #port: PortClient<TabState>;
  /** Attempts in which this tab is sure that it sent nothing. The service may not know that yet. */
  readonly #unsent = new Set<string>();
  readonly #reported = new Map<string, string>();
  #lastSent: string | undefined;
  #ownersDraft: string | undefined;
  #behindSince: number | undefined;
  #refusedAt = Number.NEGATIVE_INFINITY;

  constructor(page: ChatPage, monitor: PageMonitor, port: PortClient<TabState>) {
    this.#page = page;
    this.#monitor = monitor;
    this.#port = port;
  }

  /** Adds to the status what failed attempts to type have shown. */
  addTypingFailures(status: TabStatus): TabStatus {
    if (performance.now() - this.#refusedAt < REFUSED_MS)
      return { ...status, wait: 'mismatch', problem: 'The page would not take the text, so it was cleared again.' };
    return this.#page.draft === this.#ownersDraft ? { ...status, wait: status.wait ?? 'draft' } : status;
  }

  /** Returns whether to run again after a delay. */
  async run({ chats, packet, isHeld }: TabState, readStatus: () => TabStatus): Promise<boolean> {
    await this.#submitReply(chats);
    for (const { address, message, handoff } of chats) {
      if (message) await this.#report(message, address === this.#page.address, readStatus);
      if (handoff) await this.#report(handoff, address !== this.#page.address, readStatus);
    }
    const { address, wait } = readStatus();
    const moving = chats.find(({ handoff }) => handoff?.id === packet && handoff.state === 'queued');
    const due = chats.find((chat) => chat.address === address && chat.due);
    const isBehind = due !== undefined && this.#isBehind(due);
    this.#behindSince = isBehind && !wait && !isHeld ? (this.#behindSince ?? performance.now()) : undefined;
    if (wait || isHeld) return false;
    if (moving && this.#page.isBlank) await this.#send(moving, moving.handoff?.id, readStatus);
    else if (due && !isBehind) await this.#send(due, undefined, readStatus);
    else if (this.#behindSince && performance.now() - this.#behindSince > BEHIND_MS) location.reload();
    return isBehind;
  }

  /** Another tab has sent a message that this one does not show. Sending from here would fork the conversation. */
  #isBehind({ delivered }: ChatView): boolean {
    if (!delivered || delivered.id === this.#lastSent || Date.parse(delivered.at) < performance.timeOrigin)
      return false;
    return this.#page.markOf(delivered.id) === 'absent';
  }

  async #submitReply(chats: ChatView[]): Promise<void> {
    const reply = this.#monitor.unread;
    // Without the bridge, nothing that the model writes leaves the page.
    if (reply && chats.some(({ address, bridge }) => address === reply.address && bridge)) {
      await this.#port.call('browser.reply', { ...reply, blocks: capBlocks(reply.blocks) }).catch((error) => {
        if (hasCode(error, ...UNAVAILABLE_CODES)) throw error;
      });
    }
    if (this.#monitor.unread === reply) this.#monitor.unread = undefined;
  }

  async #report(
    { id, kind, state, attempt }: MessageView,
    mayBeHere: boolean,
    readStatus: () => TabStatus,
  ): Promise<void> {
    if (!attempt) return;
    if (this.#unsent.has(attempt) && state !== 'queued') {
      await this.#port.call('browser.release', { message: id, attempt });
      this.#unsent.delete(attempt);
    }
    const { address } = readStatus();
    if (!mayBeHere || !address || !this.#monitor.isSteady) return;
    const observation = {
      address,
      mark: this.#page.markOf(id),
      tail: this.#page.turn.digest,
      loaded_at: performance.timeOrigin,
    };
    const report = JSON.stringify([attempt, observation]);
    if (this.#reported.get(id) === report || (kind === 'handoff' && observation.mark === 'absent')) return;
    await this.#port.call('browser.see', { message: id, sight: observation });
    this.#reported.set(id, report);
  }

  async #send({ id: chat }: ChatView, handoff: string | undefined, readStatus: () => TabStatus): Promise<void> {
    const page = this.#page;
    const { address, draft, turn } = page;
    const attempt = crypto.randomUUID();
    const deadline = Date.now() + limits.chatTypingSeconds * 1000;
    this.#unsent.add(attempt);
    const message = await this.#port
      .call('browser.claim', { chat, handoff, attempt, tail: turn.digest, draft: clip(draft, LONGEST_DRAFT) })
      .catch((error) => {
        if (hasCode(error, ...UNAVAILABLE_CODES)) throw error;
        this.#unsent.delete(attempt);
        if (hasCode(error, 'conversation_busy')) this.#ownersDraft = draft;
      });
    const now = readStatus();
    if (!message || now.wait || now.address !== address || page.draft !== draft) return;

    this.#unsent.delete(attempt);
    const typing = await typeAndSend(page, message.text, deadline);
    if (typing === 'sent') this.#lastSent = message.id;
    if (typing === 'refused') this.#refusedAt = performance.now();
    if (typing === 'refused' || typing === 'unsent') this.#unsent.add(attempt);
  }
}

/** Cuts oversized calls to just over the limit: the service still refuses them, and they fit in a frame. */
function capBlocks(blocks: string[]): string[] {
  const kept = blocks.slice(0, limits.bridgeCalls + 1);
  const most = limits.bridgeReplyCharacters;
  return kept.join('').length > most ? ['{"tool":'.padEnd(most + 1)] : kept;
}
