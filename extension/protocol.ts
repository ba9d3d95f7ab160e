import type { ServiceState } from '../src/client/native.ts';

/** Why a tab cannot type just now. */
export type WaitReason = 'mismatch' | 'elsewhere' | 'loading' | 'draft' | 'replying' | 'dialog';

/** What a tab tells the worker about its page. `problem` is what no longer matches. */
export type TabStatus = { site: string; address: string | null; wait: WaitReason | null; problem: string | null };

export type PageCheck = { name: string; isMet: boolean };

/**
 * `packet` is the id of the handoff that the tab was opened for. `isHeld`: another tab on its conversation is in use.
 */
export type TabState = ServiceState & { packet: string | null; isHeld: boolean };

export type PopupState = TabState & { isConnecting: boolean; tab: TabStatus | null };

export const TEST_PAGE = 'test-page';
