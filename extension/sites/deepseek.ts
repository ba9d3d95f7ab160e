import type { SiteAdapter } from './site.ts';

const ROW = 'data-virtual-list-item-key';
const REPLY = ':has(.ds-markdown, .ds-think-content)';

const keyOf = (message: Element) => message.closest(`[${ROW}]`)?.getAttribute(ROW);

// DeepSeek's buttons have no labels and most of its classes are hashes, so buttons are found by their icons.
export const deepseek: SiteAdapter = {
  name: 'DeepSeek',
  host: 'chat.deepseek.com',
  conversation: /^\/a\/chat\/s\/([\w-]+)$/,
  folder: '/a/chat/s/',
  start: '/',
  composer: 'textarea#chat-input, textarea[placeholder*="DeepSeek"]',
  send: '[role="button"]:has(path[d^="M8.3125"])',
  stop: '[role="button"]:has(path[d^="M2 4.88"])',
  user: `.ds-message:not(${REPLY})`,
  assistant: `.ds-message${REPLY}`,
  aside: '.ds-think-content',
  idOf: keyOf,
  placeOf: (message) => Number(keyOf(message)),
};
