import type { Caller } from './callers.ts';
import { ClankieError } from './errors.ts';

/** The only conversation in which the captain reads the inbox, whose text is untrusted. */
export const INBOX_CONVERSATION = 'linear-inbox';

/** In that conversation the captain can only read the inbox, and elsewhere it cannot, whatever its grants. */
export function breaksInboxIsolation({ turnId, conversation }: Caller, operation: string): boolean {
  if (conversation === INBOX_CONVERSATION) return operation !== 'inbox.read';
  return turnId !== undefined && operation.startsWith('inbox.');
}

/** Keeps the captain from reading that conversation's history, which may repeat untrusted text. */
export function refuseCaptainInboxHistory({ turnId }: Caller, conversation: unknown): void {
  if (turnId !== undefined && conversation === INBOX_CONVERSATION) throw inboxIsolationError();
}

export function inboxIsolationError(): ClankieError {
  const message = `The captain reads the inbox in "${INBOX_CONVERSATION}" alone, and does nothing else there.`;
  return new ClankieError('forbidden', message);
}
