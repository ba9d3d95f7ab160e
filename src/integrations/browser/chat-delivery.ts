import type { Wakes } from '../../captain/wakes/wakes.ts';
import { isSameText, siteOf } from '../../core/chats.ts';
import { ClankieError } from '../../core/errors.ts';
import { now } from '../../core/ids.ts';
import type { Journal } from '../../core/journal.ts';
import type { Ledger, Settlement } from '../../core/ledger.ts';
import { limits } from '../../core/limits.ts';
import type { ChatViews } from './chat-views.ts';
import type { BoundChat, Chats } from './chats.ts';
import { type ChatMessage, type ChatMessages, isOpen, newMessage, type TypingAttempt } from './messages.ts';
import { inferDelivery } from './rules.ts';
import type { PageObservation } from './shapes.ts';

export type Claim = { attempt: string; tail: string; draft: string };

type Parts = {
  journal: Journal;
  ledger: Ledger;
  chats: Chats;
  messages: ChatMessages;
  wakes: Wakes;
  board: ChatViews;
};

/** Hands each message to one tab, and settles it by what the tabs see. Call its methods inside a transaction. */
export class ChatDelivery {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** From here on the message may have been sent, so its receipt reads unknown before a tab has its text. */
  claim(
    chat: BoundChat,
    handoff: string | undefined,
    { attempt: token, tail, draft }: Claim,
    receiptId: string,
  ): ChatMessage {
    const { ledger, messages, board } = this.#parts;
    const message = handoff ? messages.handoffOf(chat.id) : (messages.next(chat.id) ?? newMessage(chat.id, 'wake'));
    const isDue = handoff ? message?.id === handoff && message.state === 'queued' : board.view(chat).due;
    if (!message || !isDue) throw new ClankieError('too_late', 'No message is due, or another tab has taken it.');
    // A site may put an unsent message back in the box. Anything else there is the owner's.
    if (draft.trim() && !isSameText(draft, message.text))
      throw new ClankieError('conversation_busy', 'There is a draft in the box.', { hint: 'Send it, or clear it.' });
    const text = message.kind === 'wake' ? board.compose(chat, message) : message.text;
    const at = Date.now();
    const attempt = { token, receiptId, tail, at, askAt: at + limits.chatEvidenceSeconds * 1000 };
    ledger.settle(receiptId, { delivery_state: 'delivery_unknown', reason: 'no_reply_yet' });
    return messages.save({ ...message, state: 'sending', text, attempt, untold: chat.dropped });
  }

  /** The tab that took it sent nothing, and has left nothing in the box. */
  release(message: ChatMessage, token: string): void {
    if (isOpen(message) && message.state !== 'queued' && message.attempt?.token === token) this.requeue(message);
  }

  observe(message: ChatMessage, sight: PageObservation): void {
    const { chats, messages } = this.#parts;
    const { attempt, state, kind } = message;
    if (!attempt || !isOpen(message)) return;
    const chat = chats.require(message.chat);
    // A packet counts only in a conversation that is free, and any other message only in its own.
    const isRightPlace =
      kind === 'handoff'
        ? !chats.find(sight.address) && siteOf(sight.address) === siteOf(chat.address)
        : sight.address === chat.address;
    if (!isRightPlace) return;

    const verdict = inferDelivery(message, attempt, sight, Date.now());
    if (verdict.is === 'delivered') {
      this.markDelivered(message, 'conversation');
      if (kind === 'handoff') this.#move(chat, sight.address);
    } else if (state === 'queued') return;
    else if (verdict.is === 'open') {
      const isHopeful = sight.mark === 'answering';
      if (verdict.askAt === attempt.askAt) return;
      messages.save({
        ...message,
        state: isHopeful ? 'sending' : state,
        attempt: { ...attempt, askAt: verdict.askAt },
      });
    } else this.#miss({ ...message, misses: message.misses + 1 });
  }

  markDelivered(message: ChatMessage, evidence: 'conversation' | 'owner'): void {
    const { journal, chats, messages, wakes } = this.#parts;
    const { id, kind, chat: chat_id } = message;
    messages.save({ ...message, state: 'delivered' });
    this.#settle(message.attempt, { delivery_state: 'delivered', evidence });
    wakes.remove(wakes.list(chat_id, id));
    const before = chats.require(chat_id);
    const inARow = before.inARow + 1;
    // Those that went while it was on its way are for the next one to tell of.
    const dropped = before.dropped - (message.untold ?? 0);
    const counted = kind === 'wake' && { inARow, wokenAt: Date.now(), dropped };
    const chat = chats.update(chat_id, { ...counted, delivered: { id, at: now() } });
    journal.append('chat.delivered', { chat_id, message_id: id, kind, evidence });
    if (counted && inARow === limits.chatMessagesInARow)
      chats.alert(chat, `has had ${inARow} automatic messages in a row. The rest wait until you write in it.`);
  }

  requeue(message: ChatMessage): void {
    const { messages } = this.#parts;
    this.#settle(message.attempt, { delivery_state: 'not_delivered' });
    messages.save({ ...message, state: 'queued' });
  }

  /** Its wakes are owed again. Its receipt stays as it is, since giving up proves nothing. */
  drop(message: ChatMessage): void {
    const { messages, wakes } = this.#parts;
    wakes.claim(wakes.list(message.chat, message.id), null);
    messages.save({ ...message, state: 'dropped' });
  }

  /** Nothing was seen in time, and only the owner can say. */
  askOwner(message: ChatMessage): void {
    const { chats, messages } = this.#parts;
    messages.save({ ...message, state: 'unsure' });
    const what = message.kind === 'handoff' ? 'its handoff' : 'a message';
    chats.alert(chats.require(message.chat), `shows no sign of ${what}. Open the extension's popup there.`);
  }

  #miss(message: ChatMessage): void {
    if (message.misses < limits.chatTries) this.requeue(message);
    // Each later reload finds the last try missing again.
    else if (message.misses === limits.chatTries) {
      this.#settle(message.attempt, { delivery_state: 'not_delivered' });
      if (message.state === 'unsure') this.#parts.messages.save(message);
      else this.askOwner(message);
    }
  }

  #move(chat: BoundChat, address: string): void {
    const { journal, chats, messages } = this.#parts;
    for (const message of messages.listOpen(chat.id)) this.drop(message);
    chats.update(chat.id, { address, inARow: 0, rounds: 0 });
    if (chat.bridge) messages.save({ ...newMessage(chat.id, 'primer'), state: 'running' });
    journal.append('chat.moved', { chat_id: chat.id });
  }

  #settle(attempt: TypingAttempt | null, settlement: Settlement): void {
    if (attempt) this.#parts.ledger.settle(attempt.receiptId, settlement);
  }
}
