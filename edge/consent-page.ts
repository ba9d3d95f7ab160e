import { limits } from '../src/core/limits.ts';
import type { ConsentRequest } from '../src/integrations/edge/api.ts';
import { newId } from './secrets.ts';

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { margin: 0; background: light-dark(#f6f5f2, #151517); color: light-dark(#1c1c1e, #ececee); }
main { max-width: 28rem; margin: 0 auto; padding: 3rem 1.25rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; line-height: 1.3; }
#code, pre { padding: 0.9rem; border-radius: 0.6rem; background: light-dark(#fff, #242428); }
#code { font: 600 2.2rem ui-monospace, monospace; letter-spacing: 0.08em; text-align: center; margin: 1.25rem 0; }
pre { font-size: 0.85rem; white-space: pre-wrap; }
#code, pre { user-select: all; }
.quiet { color: light-dark(#5c5c63, #a8a8b0); font-size: 0.9rem; }
button { font: inherit; min-height: 2.75rem; padding: 0 1.2rem; margin-right: 0.5rem; }`;

const SCRIPT = `
const form = document.forms[0];
async function look() {
  const body = new URLSearchParams({ handle: form.handle.value, poll: '' });
  const answer = await fetch(form.action, { method: 'POST', body }).then((reply) => reply.json()).catch(() => ({}));
  if (answer.waiting === false) form.submit();
  else setTimeout(look, 1000);
}
look();`;

export function showRequest(
  asked: ConsentRequest & { code: string; clientDomain?: string },
  handle: string,
  headers: Headers,
): Response {
  const { client_name, redirect_host, code, clientDomain } = asked;
  const source = clientDomain
    ? `That name is published by <strong>${toHtml(clientDomain)}</strong>.`
    : 'It chose that name itself.';
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/.test(redirect_host);
  const body = `
<h1>“<bdi>${toHtml(client_name)}</bdi>” asks to use your computers</h1>
<p>${source} Access will go to <strong>${toHtml(redirect_host)}</strong>${isLocal ? ', which is a program on this computer' : ''}.
Go on only if you began this yourself, just now.</p>
<p id="code">${code}</p>
<p>On Clankie's page, tap the bell, then <strong>Connectors</strong>, and enter the code. Or run:</p>
<pre>clankie edge approve ${code} --grants read</pre>
<p class="quiet">That lets it see the fleet. For more, list more, as in <code>read,files</code>: <code>files</code> reads and
edits projects, <code>agents</code> prompts agents, <code>approve</code> answers them, and <code>shell</code> runs anything as you.</p>
<p role="status">Waiting for your answer, for up to ${limits.edgeCodeMinutes} minutes.</p>
<form method="post" action="/authorize">
<input type="hidden" name="handle" value="${toHtml(handle)}">
<noscript><button>I have answered</button></noscript><button name="cancel">Cancel</button>
</form>`;
  return render(body, SCRIPT, { headers });
}

export const showProblem = (problem: string): Response =>
  render(`<h1>This request cannot go on</h1><p>${toHtml(problem)}</p><p>Connect again from the app.</p>`, '', {
    status: 400,
    headers: new Headers(),
  });

function render(body: string, script: string, init: { status?: number; headers: Headers }): Response {
  const nonce = newId('n', 16);
  const allowed = `script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; connect-src 'self'`;
  init.headers.set(
    'content-security-policy',
    `default-src 'none'; ${allowed}; base-uri 'none'; frame-ancestors 'none'`,
  );
  init.headers.set('content-type', 'text/html; charset=utf-8');
  init.headers.set('cache-control', 'no-store');
  init.headers.set('referrer-policy', 'no-referrer');
  const page = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Connect to Clankie</title>
<style nonce="${nonce}">${STYLE}</style>
<main>${body}</main>
<script nonce="${nonce}">${script}</script>
</html>`;
  return new Response(page, init);
}

const toHtml = (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
