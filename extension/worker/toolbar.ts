import type { ChatView } from '../../src/client/types.ts';
import { needsOwner } from '../chat-status.ts';
import type { TabStatus } from '../protocol.ts';

/** Shows on the extension's button how a tab's conversation stands, and keeps the tab alive while it is waited on. */
export function markTab(tabId: number, chat: ChatView | undefined, status: TabStatus | undefined): void {
  const isStuck = chat && (needsOwner(chat) || status?.wait === 'mismatch');
  const isOn = Boolean(chat?.automatic || chat?.bridge);
  // The tab may have closed meanwhile.
  void Promise.allSettled([
    chrome.action.setBadgeText({ tabId, text: isStuck ? '!' : isOn ? 'on' : '' }),
    chrome.action.setBadgeBackgroundColor({ tabId, color: isStuck ? '#ab2f2a' : '#0e6b62' }),
    // To save memory, a browser unloads a tab that nobody has looked at for a while.
    chrome.tabs.update(tabId, { autoDiscardable: !isOn }),
  ]);
}
