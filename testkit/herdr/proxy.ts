import { once } from 'node:events';
import { chmodSync, existsSync, renameSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HerdrFailure, HerdrLine } from './records.ts';
import type { HerdrSession } from './session.ts';

/** A line that is not JSON has only `raw`. */
type Request = { id?: string; method?: string; params?: Record<string, unknown>; raw?: string };
/** A method's name, or a test of the request. */
type Match = string | ((request: Request) => boolean);
/** How many requests a rule takes. */
type RuleOptions = { times?: number };
/** Returns a new reply or a raw line, or edits the reply in place. */
type Rewrite = (reply: HerdrLine, request: Request) => unknown;
type Effects = {
  change?: Rewrite;
  dropsReply?: boolean;
  dropsRequest?: boolean;
  delay?: number | Promise<unknown>;
  answer?: (request: Request) => HerdrLine;
};
type Rule = { matches: (request: Request) => boolean; effect: Effects; times: number };
type EventFilter = (event: HerdrLine) => boolean;
/** `lines` is what the client was sent. */
type Connection = {
  request?: Request;
  lines: unknown[];
  isSubscribed: boolean;
  isHalfClosed: boolean;
  isClosed: boolean;
};
type RelayHooks = { takeEffects(request: Request): Effects; isHidden: EventFilter };

/**
 * Puts a proxy at the session's listed socket path. `session.call` still goes direct, but agents' hooks do not.
 * The proxy goes when the server exits, so interpose again after a restart.
 */
export async function interpose(session: HerdrSession) {
  if (session.directSocket !== session.socket) throw new Error('The session already has a proxy');
  const [direct, staging] = [join(dirname(session.socket), 'direct.sock'), join(dirname(session.socket), 'proxy.sock')];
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

/** Records what passes, and injects faults on request. Each method that adds a rule returns what removes it. */
export async function startProxy({ listenAt, target }: { listenAt: string; target: string }) {
  const rules = new Set<Rule>();
  const eventFilters = new Set<EventFilter>();
  const requests: Request[] = [];
  const connections: Connection[] = [];
  const links = new Set<ReturnType<typeof relay>>();
  const subscriptions = () => [...links].filter(({ record }) => record.isSubscribed);

  function addRule(match: Match, effect: Effects, { times = Infinity }: RuleOptions = {}) {
    const rule: Rule = { matches: typeof match === 'string' ? ({ method }) => method === match : match, effect, times };
    rules.add(rule);
    return () => void rules.delete(rule);
  }

  const proxy = {
    connections,
    requests,
    requestsFor: (method: string) => requests.filter((request) => request.method === method),
    subscriptionCount: () => subscriptions().length,

    rewrite: (match: Match, change: Rewrite, options?: RuleOptions) => addRule(match, { change }, options),
    /** herdr acts, and the connection closes with no reply. */
    dropReply: (match: Match, options?: RuleOptions) => addRule(match, { dropsReply: true }, options),
    /** herdr never gets the request, and the connection closes with no reply. */
    dropRequest: (match: Match, options?: RuleOptions) => addRule(match, { dropsRequest: true }, options),
    /** herdr acts, and the reply waits for some milliseconds or for a promise. */
    delay: (match: Match, delay: Effects['delay'], options?: RuleOptions) => addRule(match, { delay }, options),
    /** Answers with `{ code, message }` in herdr's place. */
    fail: (match: Match, error: HerdrFailure, options?: RuleOptions) =>
      addRule(match, { answer: ({ id }) => ({ id, error }) }, options),
    failAsUnknown: (match: Match, options?: RuleOptions) => addRule(match, { answer: unknownMethod }, options),

    suppressEvents(hides: EventFilter = () => true) {
      eventFilters.add(hides);
      return () => void eventFilters.delete(hides);
    },
    /** Sends an object or a raw line to every open subscription, and returns how many there were. */
    inject: (line: object | string) => subscriptions().map((link) => link.send(line)).length,
    cutSubscriptions: () => subscriptions().map((link) => link.cut()).length,
    clearRules() {
      rules.clear();
      eventFilters.clear();
    },
    close() {
      server.close();
      for (const link of links) link.cut();
    },
  };

  function takeEffects(request: Request): Effects {
    requests.push(request);
    const taken = [...rules].filter((rule) => rule.times > 0 && rule.matches(request));
    for (const rule of taken) rule.times--;
    return Object.assign({}, ...taken.map((rule) => rule.effect));
  }

  const isHidden = (event: HerdrLine) => [...eventFilters].some((hides) => hides(event));
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const link = relay(client, target, { takeEffects, isHidden });
    connections.push(link.record);
    links.add(link);
    client.on('close', () => links.delete(link));
  });
  await once(server.listen(listenAt), 'listening');
  chmodSync(listenAt, 0o600);
  return proxy;
}

function relay(client: Socket, target: string, { takeEffects, isHidden }: RelayHooks) {
  const record: Connection = {
    request: undefined,
    lines: [],
    isSubscribed: false,
    isHalfClosed: false,
    isClosed: false,
  };
  let received = Buffer.alloc(0);
  let upstream: Socket | undefined;

  const cut = () => client.destroy();
  function send(line: unknown) {
    record.lines.push(line);
    if (client.writable) client.write(`${typeof line === 'string' ? line : JSON.stringify(line)}\n`);
  }

  function begin() {
    const request = parseRequest(received);
    record.request = request;
    const effects = takeEffects(request);
    if (effects.dropsRequest) return cut();
    if (effects.answer) {
      send(effects.answer(request));
      return client.destroySoon();
    }
    upstream = connect(target).on('error', () => {});
    upstream.write(received);
    // A chain, so that a delayed reply is overtaken neither by events nor by the close.
    let passed: Promise<unknown> | undefined;
    createInterface({ input: upstream })
      .on('error', () => {})
      .on('line', (text) => {
        const line = JSON.parse(text);
        passed = passed ? passed.then(() => isHidden(line) || send(line)) : passReply(request, line, effects);
      });
    upstream.on('close', () => Promise.resolve(passed).then(() => client.destroySoon()));
  }

  async function passReply(request: Request, reply: HerdrLine, { delay, dropsReply, change }: Effects) {
    await (typeof delay === 'number' ? sleep(delay, undefined, { ref: false }) : delay);
    if (dropsReply) return cut();
    send((await change?.(reply, request)) ?? reply);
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

function parseRequest(bytes: Buffer): Request {
  const raw = bytes.subarray(0, bytes.indexOf('\n')).toString();
  try {
    return JSON.parse(raw) ?? { raw };
  } catch {
    return { raw };
  }
}

const unknownMethod = ({ method }: Request) => ({
  id: '',
  error: {
    code: 'invalid_request',
    message: `invalid request: unknown variant \`${method}\`, expected one of \`ping\``,
  },
});
