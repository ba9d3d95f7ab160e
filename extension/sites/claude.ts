import type { SiteAdapter } from './site.ts';

export const claude: SiteAdapter = {
  name: 'Claude',
  host: 'claude.ai',
  conversation: /^\/chat\/([\w-]+)$/,
  folder: '/chat/',
  start: '/new',
  composer: '.ProseMirror[contenteditable="true"]:is([data-testid="chat-input"], fieldset *)',
  send: 'button[aria-label="Send message" i]',
  idle: 'fieldset button[aria-label*="voice" i]',
  stop: 'button[aria-label="Stop response" i]',
  streaming: '[data-is-streaming="true"]',
  user: '[data-testid="user-message"]',
  assistant: '[data-is-streaming]',
  // With an answer in its second row, the first is thinking and tools.
  aside: '.row-start-1:has(~ .row-start-2)',
};
