import type { Caller } from './callers.ts';
import { ClankieError } from './errors.ts';

/** The conversation in which the captain reads what strangers wrote. */
export const INBOX_CONVERSATION = 'linear-inbox';

/** No grant or setting opens this wall. Inside, the captain can only read the inbox. Outside, it cannot. */
export function breaksInboxIsolation({ turnId, conversation }: Caller, operation: string): boolean {
  if (conversation === INBOX_CONVERSATION) return operation !== 'inbox.read';
  return turnId !== undefined && operation.startsWith('inbox.');
}

/** Refuses the captain what was said in the reading room, which may repeat a stranger's words. */
export function refuseCaptainInboxHistory({ turnId }: Caller, conversation: unknown): void {
  if (turnId !== undefined && conversation === INBOX_CONVERSATION) throw inboxIsolationError();
}

export const inboxIsolationError = () =>
  new ClankieError(
    'forbidden',
    `The captain reads the inbox in "${INBOX_CONVERSATION}" alone, and does nothing else there.`,
  );
