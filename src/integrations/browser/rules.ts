import { limits } from '../../core/limits.ts';
import type { BoundChat } from './chats.ts';
import type { ChatMessage, TypingAttempt } from './messages.ts';
import type { ChatView, PageObservation } from './operations.ts';

export type ChatActivity = { isPaused: boolean; isBusy: boolean; isBlocked: boolean; isGathering: boolean };

/** `askAt` is when to ask the owner, if nothing more has been seen. */
export type DeliveryVerdict = { is: 'delivered' | 'missing' } | { is: 'open'; askAt: number };

/** Why a chat's wakes must wait, if they must. */
export function findHold(chat: BoundChat, activity: ChatActivity, now: number): ChatView['hold'] {
  if (!chat.automatic) return 'off';
  if (activity.isPaused) return 'paused';
  if (chat.inARow >= limits.chatMessagesInARow) return 'capped';
  const isProgressDue = chat.progress && now - (chat.wokenAt ?? 0) >= limits.chatProgressMinutes * 60_000;
  if (activity.isBusy && !activity.isBlocked && !isProgressDue) return 'busy';
  return activity.isGathering ? 'gathering' : null;
}

/** What a tab's view of the conversation proves about a message that was typed. */
export function inferDelivery(
  { kind }: Pick<ChatMessage, 'kind'>,
  attempt: TypingAttempt,
  sight: PageObservation,
  now: number,
): DeliveryVerdict {
  const { mark, tail, loaded_at } = sight;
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
