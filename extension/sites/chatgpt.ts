import type { SiteAdapter } from './site.ts';

export const chatgpt: SiteAdapter = {
  name: 'ChatGPT',
  host: 'chatgpt.com',
  conversation: /^(?:\/g\/[^/]+)?\/c\/([\w-]+)$/,
  folder: '/c/',
  start: '/',
  composer: '#prompt-textarea[contenteditable="true"]',
  send: 'button[data-testid="send-button"]',
  idle: 'button[data-testid="composer-speech-button"], form button[aria-label*="voice" i]',
  stop: 'button[data-testid="stop-button"]',
  streaming: '.result-streaming',
  failure: '[data-testid="regenerate-thread-error-button"]',
  user: '[data-message-author-role="user"]',
  assistant: '[data-message-author-role="assistant"]',
  idOf: (message) => message.getAttribute('data-message-id'),
};
