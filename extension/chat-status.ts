import type { ChatView } from '../src/client/types.ts';
import { plural } from '../src/core/text.ts';
import type { WaitReason } from './protocol.ts';

// A chat's status, in words for the owner.

export const WAIT_REASONS = {
  mismatch: 'the page does not match',
  elsewhere: 'this page is no conversation',
  loading: 'the page is loading',
  draft: 'you have a draft',
  replying: 'the model is replying',
  dialog: 'a dialog is open',
  held: 'another tab has a draft or a reply',
  off: 'automatic messages are off',
  paused: 'Clankie is paused',
  capped: 'the cap is reached',
};

export const needsOwner = ({ message, handoff, capped, closed }: ChatView): boolean =>
  message?.state === 'unsure' || handoff?.state === 'unsure' || capped || closed;

export function describeChat(
  { message, due, hold, owed, busy, delivered }: ChatView,
  wait: WaitReason | 'held' | null,
): string {
  if (message?.state === 'unsure') return 'Nothing more is sent until you answer.';
  if (message?.state === 'sending') return 'A message was typed. Waiting to see it arrive.';
  if (message?.state === 'running') return 'Running tools.';
  if (due) return wait ? `A message waits: ${WAIT_REASONS[wait]}.` : 'A message is about to go.';
  if (hold && hold !== 'busy' && hold !== 'gathering')
    return `${plural(owed, 'update')} to tell, but ${WAIT_REASONS[hold]}.`;
  if (busy.length > 0) return `Waiting for ${busy.join(', ')}.${owed > 0 ? ` ${plural(owed, 'update')} so far.` : ''}`;
  if (owed > 0) return 'A message is about to go.';
  const time =
    delivered && new Date(delivered.at).toLocaleString([], { weekday: 'short', hour: 'numeric', minute: '2-digit' });
  return time ? `Nothing to tell since ${time}.` : 'Nothing to tell.';
}
