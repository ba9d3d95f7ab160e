import { once } from 'node:events';
import { chmodSync, existsSync, renameSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Puts a proxy at the session's listed socket path. `session.call` still goes direct, but agents' hooks do not.
 * The proxy goes when the server exits, so interpose again after a restart.
 */
export async function interpose(session) {
  if (session.directSocket !== session.socket) throw new Error('The session already has a proxy');
  const [direct, staging] = ['direct.sock', 'proxy.sock'].map((name) => join(dirname(session.socket), name));
  const proxy = await startProxy({ listenAt: staging, target: direct });
  renameSync(session.socket, direct);
  renameSync(staging, session.socket);
  session.directSocket = direct;

  const closeListener = proxy.close;
  let isClosed = false;
  proxy.close = () => {
    if (isClosed) return;
    isClosed = true;
    closeListener();
    session.directSocket = session.socket;
    if (existsSync(direct)) renameSync(direct, session.socket);
  };
  session.exited.then(({ signal }) => {
    if (isClosed) return;
    proxy.close();
    // Only a crash leaves a dead socket file behind.
    if (!signal) rmSync(session.socket, { force: true });
  });
  return proxy;
}

/**
 * Records what passes and spoils it on request. In each rule, `match` is a method name or a test of the request,
 * `{ times }` limits how many requests it takes, and the returned function removes it.
 */
export async function startProxy({ listenAt, target }) {
  const rules = new Set();
  const links = new Set();
  const subscriptions = () => [...links].filter(({ record }) => record.isSubscribed);

  function addRule(match, effect, { times = Infinity } = {}) {
    const rule = { matches: typeof match === 'string' ? ({ method }) => method === match : match, effect, times };
    rules.add(rule);
    return () => void rules.delete(rule);
  }

  const proxy = {
    /** `{ request, lines, isSubscribed, isHalfClosed, isClosed }`, where `lines` is what the client was sent. */
    connections: [],
    requests: [],
    requestsFor: (method) => proxy.requests.filter((request) => request.method === method),
    subscriptionCount: () => subscriptions().length,

    /** `change(reply, request)` returns a new reply or a raw line, or edits the reply in place. */
    rewrite: (match, change, options) => addRule(match, { change }, options),
    /** herdr acts, and the connection closes with no reply. */
    dropReply: (match, options) => addRule(match, { dropsReply: true }, options),
    /** herdr never hears of it, and the connection closes with no reply. */
    dropRequest: (match, options) => addRule(match, { dropsRequest: true }, options),
    /** herdr acts, and the reply waits for some milliseconds or for a promise. */
    delay: (match, delay, options) => addRule(match, { delay }, options),
    /** Answers with `{ code, message }` in herdr's place. */
    fail: (match, error, options) => addRule(match, { answer: ({ id }) => ({ id, error }) }, options),
    failAsUnknown: (match, options) => addRule(match, { answer: unknownMethod }, options),

    suppressEvents(hides = () => true) {
      const rule = { hides };
      rules.add(rule);
      return () => void rules.delete(rule);
    },
    /** Sends an object or a raw line to every open subscription, and returns how many there were. */
    inject: (line) => subscriptions().map((link) => link.send(line)).length,
    cutSubscriptions: () => subscriptions().map((link) => link.cut()).length,
    clearRules: () => rules.clear(),
    close() {
      server.close();
      for (const link of links) link.cut();
    },
  };

  function takeEffects(request) {
    proxy.requests.push(request);
    const taken = [...rules].filter((rule) => rule.times > 0 && rule.matches(request));
    for (const rule of taken) rule.times--;
    return Object.assign({}, ...taken.map((rule) => rule.effect));
  }

  const isHidden = (event) => [...rules].some((rule) => rule.hides?.(event));
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const link = relay(client, target, { takeEffects, isHidden });
    proxy.connections.push(link.record);
    links.add(link);
    client.on('close', () => links.delete(link));
  });
  await once(server.listen(listenAt), 'listening');
  chmodSync(listenAt, 0o600);
  return proxy;
}

function relay(client, target, { takeEffects, isHidden }) {
  const record = { request: undefined, lines: [], isSubscribed: false, isHalfClosed: false, isClosed: false };
  let received = Buffer.alloc(0);
  let upstream = null;

  const cut = () => client.destroy();
  function send(line) {
    record.lines.push(line);
    if (client.writable) client.write(`${typeof line === 'string' ? line : JSON.stringify(line)}\n`);
  }

  function begin() {
    record.request = parseRequest(received);
    const effects = takeEffects(record.request);
    if (effects.dropsRequest) return cut();
    if (effects.answer) {
      send(effects.answer(record.request));
      return client.destroySoon();
    }
    upstream = connect(target).on('error', () => {});
    upstream.write(received);
    // A chain, so that a delayed reply is overtaken neither by events nor by the close.
    let passed = null;
    createInterface({ input: upstream })
      .on('error', () => {})
      .on('line', (text) => {
        const line = JSON.parse(text);
        passed = passed ? passed.then(() => isHidden(line) || send(line)) : passReply(line, effects);
      });
    upstream.on('close', () => Promise.resolve(passed).then(() => client.destroySoon()));
  }

  async function passReply(reply, { delay, dropsReply, change }) {
    await (typeof delay === 'number' ? sleep(delay, undefined, { ref: false }) : delay);
    if (dropsReply) return cut();
    send((await change?.(reply, record.request)) ?? reply);
    record.isSubscribed = reply.result?.type === 'subscription_started';
  }

  client.on('data', (chunk) => {
    if (record.request) return upstream?.write(chunk);
    received = Buffer.concat([received, chunk]);
    if (chunk.includes('\n')) begin();
  });
  client.on('end', () => {
    record.isHalfClosed = record.lines.length === 0 && Boolean(record.request);
    if (upstream) upstream.end();
    else client.destroySoon();
  });
  client.on('error', () => {});
  client.on('close', () => {
    record.isClosed = true;
    upstream?.end();
  });
  return { record, send, cut };
}

function parseRequest(bytes) {
  const raw = bytes.subarray(0, bytes.indexOf('\n')).toString();
  try {
    return JSON.parse(raw) ?? { raw };
  } catch {
    return { raw };
  }
}

const unknownMethod = ({ method }) => ({
  id: '',
  error: {
    code: 'invalid_request',
    message: `invalid request: unknown variant \`${method}\`, expected one of \`ping\``,
  },
});
