import { isSameText } from '../../src/core/chats.ts';
import { pollUntil } from '../../src/core/waiting.ts';
import type { ChatPage } from './page.ts';

const BUTTON_MS = 3000;

/** `unsent` and `refused` (the page would not take the text) leave the box empty. `left` leaves text in it. */
export type TypingOutcome = 'sent' | 'unsent' | 'refused' | 'left';

/**
 * Types, checks the box, and only then presses send. After `deadline`, another tab may be told that nothing was sent.
 */
export async function typeAndSend(page: ChatPage, text: string, deadline: number): Promise<TypingOutcome> {
  const { address, composer } = page;
  if (!composer) return 'unsent';
  const typing = new AbortController();
  let isInterrupted = false;
  for (const type of ['keydown', 'paste', 'drop', 'compositionstart']) {
    const note = ({ isTrusted }: Event) => {
      isInterrupted ||= isTrusted;
    };
    composer.addEventListener(type, note, { capture: true, signal: typing.signal });
  }
  replaceDraft(composer, text);
  const findButton = () => isSameText(page.draft, text) && page.sendButton;
  await pollUntil(findButton, { timeoutMs: BUTTON_MS });
  typing.abort();

  // The owner has typed or navigated, so the box is neither sent nor cleared.
  if (isInterrupted || page.address !== address) return 'left';
  const button = findButton();
  if (button && Date.now() < deadline && !page.isReplying) {
    button.click();
    return 'sent';
  }
  replaceDraft(composer, '');
  if (page.draft.trim()) return 'left';
  return button ? 'unsent' : 'refused';
}

// The sites' editors keep their own state, and turn a long paste into an attachment. All take `execCommand` as typing.
function replaceDraft(composer: HTMLElement, text: string): void {
  const focused = document.activeElement;
  composer.focus({ preventScroll: true });
  if (document.activeElement !== composer) return;
  document.execCommand('selectAll');
  document.execCommand(text ? 'insertText' : 'delete', false, text);
  if (focused instanceof HTMLElement && focused !== composer) focused.focus({ preventScroll: true });
}
