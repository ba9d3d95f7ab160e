import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { execa } from 'execa';
import { MARKUP } from './markup.ts';

/**
 * Serves the three sites on loopback. `flags` send a browser there, and nowhere else.
 * A conversation has `messages`, the `replies`
 * that it will give, and `faults` for the next sends: "lost" never reaches it, and "mute" does but seems to fail.
 */
export async function serveSites(sandbox) {
  const entryPoints = [join(import.meta.dirname, 'app.ts')];
  const script = buildSync({ entryPoints, bundle: true, minify: true, write: false }).outputFiles[0].text;
  const conversations = new Map();
  const sites = {
    /** The faults for the first messages of new conversations. */
    faults: [],
    conversations,
    start(host, history = ['Hello', 'Hello to you.']) {
      const id = randomUUID();
      const messages = history.map((text, at) => ({ id: randomUUID(), role: at % 2 ? 'assistant' : 'user', text }));
      const conversation = {
        ...{ id, address: `${host}/${id}`, url: `https://${host}${MARKUP[host].path(id)}` },
        ...{ messages, replies: [], faults: [], sends: 0 },
        fromClankie: () =>
          messages.flatMap(({ role, text }) => (role === 'user' && /^\[Clankie/.test(text) ? text : [])),
      };
      conversations.set(id, conversation);
      return conversation;
    },
  };

  function send(host, { id, asked }) {
    if (!id && sites.faults.shift()) return {};
    const conversation = conversations.get(id) ?? sites.start(host, []);
    const fault = conversation.faults.shift();
    conversation.sends++;
    if (fault === 'lost') return {};
    const next = conversation.replies.shift() ?? 'Noted.';
    const reply = { id: randomUUID(), role: 'assistant', ...(next.text ? next : { text: next }) };
    conversation.messages.push(asked, reply);
    return fault ? {} : { id: conversation.id, reply };
  }

  async function answer(request, response) {
    const reply = (type, body) => response.setHeader('content-type', type).end(body);
    if (request.url === '/app.js') return reply('text/javascript', script);
    if (request.method === 'GET')
      return reply(
        'text/html',
        '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><body style="caret-color: transparent"><script src="/app.js"></script>',
      );
    const asked = await json(request);
    const result =
      request.url === '/api/send' ? send(request.headers.host, asked) : conversations.get(asked.id).messages;
    reply('application/json', JSON.stringify(result));
  }

  const selfSigned =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=sites -keyout key -out cert';
  await execa('openssl', selfSigned.split(' '), { cwd: sandbox.root });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(sandbox.root, name)));
  const server = createServer({ key, cert }, answer).listen(0, '127.0.0.1');
  await once(server, 'listening');
  sandbox.onDispose(() => server.close().closeAllConnections());
  const rules = Object.keys(MARKUP).map((host) => `MAP ${host} 127.0.0.1:${server.address().port}`);
  const flags = [
    '--ignore-certificate-errors',
    '--no-proxy-server',
    `--host-resolver-rules=${rules.join()},MAP * ~NOTFOUND`,
  ];
  return Object.assign(sites, { flags });
}
