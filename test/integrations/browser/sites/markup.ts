// How each site draws its page, as far as public extensions and scrapers show. None of it was taken from the live sites.
const ARROW = 'M8.3125 0.980206C8.66767 1.05312 8.97902 1.2042 9.2627 1.43235';
const SQUARE = 'M2 4.88C2 3.68009 2 3.08013 2.30557 2.65954';

export const MARKUP = {
  'chatgpt.com': {
    path: (id) => `/c/${id}`,
    frame: '<form><div id="box"></div><span id="controls"></span></form>',
    editor: { id: 'prompt-textarea' },
    user: (text, id) =>
      `<article><h5>You said:</h5><div data-message-author-role="user" data-message-id="${id}"><div class="whitespace-pre-wrap">${text}</div></div></article>`,
    assistant: (html, id, isStreaming) =>
      `<article><div data-message-author-role="assistant" data-message-id="${id}"><div class="markdown ${isStreaming ? 'result-streaming' : ''}">${html}</div></div></article>`,
    code: (text) => `<pre><div>json<button>Copy code</button></div><div><code>${text}</code></div></pre>`,
    failure: '<button data-testid="regenerate-thread-error-button">Retry</button>',
    controls: {
      empty: '<button type="button" data-testid="composer-speech-button">Voice</button>',
      ready: '<button type="button" data-testid="send-button">Send</button>',
      replying: '<button type="button" data-testid="stop-button">Stop</button>',
    },
  },
  'claude.ai': {
    path: (id) => `/chat/${id}`,
    frame: '<fieldset><div id="box"></div><span id="controls"></span></fieldset>',
    editor: { class: 'tiptap', 'data-testid': 'chat-input', role: 'textbox' },
    user: (text) => `<div data-testid="user-message">${text}</div>`,
    assistant: (html, _, isStreaming) =>
      `<div data-is-streaming="${isStreaming}"><div class="font-claude-response">${html}</div></div>`,
    code: (text) => `<div>json</div><pre class="code-block__code"><code>${text}</code></pre>`,
    failure: '<div role="status">Something went wrong.</div>',
    controls: {
      empty: '<button aria-label="Send message" disabled>Send</button>',
      ready: '<button aria-label="Send message">Send</button>',
      replying: '<button aria-label="Stop response">Stop</button>',
    },
  },
  'chat.deepseek.com': {
    path: (id) => `/a/chat/s/${id}`,
    frame: '<div><textarea placeholder="Message DeepSeek"></textarea><span id="controls"></span></div>',
    user: (text, _, place) =>
      `<div data-virtual-list-item-key="${place}"><div class="ds-message"><div>${text}</div></div></div>`,
    assistant: (html, _, __, place, thinking) =>
      `<div data-virtual-list-item-key="${place}"><div class="ds-message"><div class="ds-think-content"><div class="ds-markdown">${thinking}</div></div><div class="ds-markdown">${html}</div></div></div>`,
    code: (text) => `<div class="md-code-block"><div>json Copy</div><pre>${text}</pre></div>`,
    failure: '<span>The server is busy.</span>',
    controls: {
      empty: `<div role="button" class="ds-button ds-button--disabled">Send<svg height="9"><path d="${ARROW}"/></svg></div>`,
      ready: `<div role="button" class="ds-button">Send<svg height="9"><path d="${ARROW}"/></svg></div>`,
      replying: `<div role="button" class="ds-button">Stop<svg height="9"><path d="${SQUARE}"/></svg></div>`,
    },
  },
};
