import type { NativeRequest } from '../../src/client/native.ts';
import type { ChatView } from '../../src/client/types.ts';

/** A tab runs in a site's own process, so it learns only of that site's conversations. */
export const chatsOn = (host: string, chats: ChatView[]): ChatView[] =>
  chats.filter(({ address }) => address.startsWith(`${host}/`));

/** A tab may report on and claim its own site's messages. Everything else is for the popup only. */
export function mayTabAsk(host: string, chats: ChatView[], { name, input }: NativeRequest): boolean {
  const { chat, address, message } = Object(input);
  const own = chatsOn(host, chats);
  if (name === 'browser.claim') return own.some(({ id }) => id === chat);
  if (name === 'browser.spoke' || name === 'browser.reply') return own.some((each) => each.address === address);
  if (name !== 'browser.see' && name !== 'browser.release') return false;
  return own.some((each) => [each.message?.id, each.handoff?.id].some((id) => id !== undefined && id === message));
}
