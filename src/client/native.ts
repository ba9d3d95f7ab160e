import type { Failure } from '../core/errors.ts';
import type { CallName, ChatView } from './types.ts';

// What the extension and its native host say to each other.

/** All that the extension may ask. Grants are not among it: only the CLI gives those. */
export const BROWSER_CALLS = [
  ...(['browser.workspaces', 'browser.bind', 'browser.set', 'browser.unbind', 'browser.handoff'] as const),
  ...(['browser.resolve', 'browser.claim', 'browser.release', 'browser.see', 'browser.spoke'] as const),
  'browser.reply',
] as const satisfies CallName[];

export type BrowserCall = (typeof BROWSER_CALLS)[number];

export type NativeRequest = { id: number; name: BrowserCall; input: unknown };
/** `id` is null if the question had none. */
export type NativeResponse = { id: number | null; result?: unknown; error?: Failure };

/** With a problem, the service cannot be reached, and nothing is known of the chats. */
export type ServiceState = { chats: ChatView[]; problem: Failure | null };
