import { isSameText, siteOf } from '../../core/chats.ts';
import { ClankieError } from '../../core/errors.ts';
import { now } from '../../core/ids.ts';
import type { Settlement } from '../../core/ledger.ts';
import { limits } from '../../core/limits.ts';
import type { Uses } from '../shared/context.ts';
import type { ChatViews } from './chat-views.ts';
import type { BoundChat } from './chats.ts';
import { type ChatMessage, isOpen, newMessage, type TypingAttempt } from './messages.ts';
import type { PageObservation } from './operations.ts';
import type { ChatTables } from './tables.ts';

type Claim = { handoff?: string; attempt: string; tail: string; draft: string };

export type ChatDelivery = ReturnType<typeof createChatDelivery>;

/** Hands each message to one tab, and settles it by what the tabs see. Call its methods inside a transaction. */
export function createChatDelivery(deps: Uses<'journal' | 'ledger'> & ChatTables, views: ChatViews) {
  const { journal, ledger, chats, messages, wakes } = deps;

  /** The receipt becomes `delivery_unknown` before the tab gets the text, since the tab may then send it. */
  function claim(chat: BoundChat, { handoff, attempt: token, tail, draft }: Claim, receiptId: string): ChatMessage {
    const message = handoff ? messages.handoffOf(chat.id) : (messages.next(chat.id) ?? newMessage(chat.id, 'wake'));
    const isDue = handoff ? message?.id === handoff && message.state === 'queued' : views.view(chat).due;
    if (!message || !isDue) throw new ClankieError('too_late', 'No message is due, or another tab has taken it.');
    // A site may put an unsent message back in the box. Anything else there is the owner's.
    if (draft.trim() && !isSameText(draft, message.text))
      throw new ClankieError('conversation_busy', 'There is a draft in the box.', { hint: 'Send it, or clear it.' });
    const text = message.kind === 'wake' ? views.compose(chat, message) : message.text;
    const at = Date.now();
    const attempt = { token, receiptId, tail, at, askAt: at + limits.chatEvidenceSeconds * 1000 };
    ledger.settle(receiptId, { delivery_state: 'delivery_unknown', reason: 'no_reply_yet' });
    return messages.save({ ...message, state: 'sending', text, attempt, untold: chat.dropped });
  }

  /** The tab that claimed the message sent nothing, and left nothing in the box. */
  function release(message: ChatMessage, token: string): void {
    if (isOpen(message) && message.state !== 'queued' && message.attempt?.token === token) requeue(message);
  }

  function observe(message: ChatMessage, seen: PageObservation): void {
    const { attempt, state, kind } = message;
    if (!attempt || !isOpen(message)) return;
    const chat = chats.get(message.chat);
    // A handoff counts only in an unbound conversation, and any other message only in its own.
    const isRightPlace =
      kind === 'handoff'
        ? !chats.find(seen.address) && siteOf(seen.address) === siteOf(chat.address)
        : seen.address === chat.address;
    if (!isRightPlace) return;

    const verdict = inferDelivery(message, attempt, seen, Date.now());
    if (verdict.is === 'delivered') {
      markDelivered(message, 'conversation');
      if (kind === 'handoff') move(chat, seen.address);
    } else if (state === 'queued') return;
    else if (verdict.is === 'open') {
      if (verdict.askAt === attempt.askAt) return;
      const nextState = seen.mark === 'answering' ? 'sending' : state;
      messages.save({ ...message, state: nextState, attempt: { ...attempt, askAt: verdict.askAt } });
    } else noteMissing({ ...message, misses: message.misses + 1 });
  }

  function markDelivered(message: ChatMessage, evidence: 'conversation' | 'owner'): void {
    const { id, kind, chat: chat_id } = message;
    messages.save({ ...message, state: 'delivered' });
    settle(message.attempt, { delivery_state: 'delivered', evidence });
    wakes.remove(wakes.list(chat_id, id));
    const before = chats.get(chat_id);
    const inARow = before.inARow + 1;
    // Wakes that were discarded after this message was written are left for the next one.
    const dropped = before.dropped - (message.untold ?? 0);
    const counted = kind === 'wake' && { inARow, wokenAt: Date.now(), dropped };
    const chat = chats.update(chat_id, { ...counted, delivered: { id, at: now() } });
    journal.append('chat.delivered', { chat_id, message_id: id, kind, evidence });
    if (counted && inARow === limits.chatMessagesInARow)
      chats.alert(chat, `has had ${inARow} automatic messages in a row. The rest wait until you write in it.`);
  }

  function requeue(message: ChatMessage): void {
    settle(message.attempt, { delivery_state: 'not_delivered' });
    messages.save({ ...message, state: 'queued' });
  }

  /** Frees the message's wakes. Its receipt stays as it is, since giving up proves nothing. */
  function drop(message: ChatMessage): void {
    wakes.claim(wakes.list(message.chat, message.id), null);
    messages.save({ ...message, state: 'dropped' });
  }

  /** No tab saw the message in time, so only the owner can say whether it arrived. */
  function askOwner(message: ChatMessage): void {
    messages.save({ ...message, state: 'unsure' });
    const what = message.kind === 'handoff' ? 'its handoff' : 'a message';
    chats.alert(chats.get(message.chat), `shows no sign of ${what}. Open the extension's popup there.`);
  }

  function noteMissing(message: ChatMessage): void {
    if (message.misses < limits.chatTries) requeue(message);
    // Act only once: each later reload reports the same miss.
    else if (message.misses === limits.chatTries) {
      settle(message.attempt, { delivery_state: 'not_delivered' });
      if (message.state === 'unsure') messages.save(message);
      else askOwner(message);
    }
  }

  function move(chat: BoundChat, address: string): void {
    for (const message of messages.listOpen(chat.id)) drop(message);
    chats.update(chat.id, { address, inARow: 0, rounds: 0 });
    if (chat.bridge) messages.save({ ...newMessage(chat.id, 'primer'), state: 'running' });
    journal.append('chat.moved', { chat_id: chat.id });
  }

  function settle(attempt: TypingAttempt | null, settlement: Settlement): void {
    if (attempt) ledger.settle(attempt.receiptId, settlement);
  }

  return { claim, release, observe, markDelivered, requeue, drop, askOwner };
}

/** `askAt` is when to ask the owner, if nothing more has been seen. */
type DeliveryVerdict = { is: 'delivered' | 'missing' } | { is: 'open'; askAt: number };

export function inferDelivery(
  { kind }: Pick<ChatMessage, 'kind'>,
  attempt: TypingAttempt,
  seen: PageObservation,
  now: number,
): DeliveryVerdict {
  const { mark, tail, loaded_at } = seen;
  const evidenceMs = limits.chatEvidenceSeconds * 1000;
  // A page shows a message before the site has accepted it. Only a reply or a reload proves that it did.
  if (mark === 'answered' || (mark !== 'absent' && loaded_at > attempt.at)) return { is: 'delivered' };
  if (mark === 'answering') return { is: 'open', askAt: now + limits.chatReplyMinutes * 60_000 };
  // Absence proves nothing on a page that loaded too soon, or that shows another part of the conversation.
  const isProof = kind !== 'handoff' && loaded_at > attempt.at + evidenceMs && tail === attempt.tail;
  if (isProof) return { is: 'missing' };
  // A second tab that was open all along is no evidence.
  const isWitness = mark === 'shown' || loaded_at > attempt.at;
  return { is: 'open', askAt: isWitness ? Math.min(attempt.askAt, now + evidenceMs) : attempt.askAt };
}
