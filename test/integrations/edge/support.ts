import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { createServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { stopLink } from '../../../src/control/edge/link.ts';
import { GRANTS } from '../../../src/core/callers.ts';
import { askEdge, callEdge } from '../../../src/integrations/edge/client.ts';
import { stayConnected } from '../../../src/integrations/link/connection.ts';
import { readLinkStatus } from '../../../src/integrations/link/state.ts';
import { Secrets } from '../../../src/settings/secrets.ts';
import { addClankie } from '../../../testkit/clankie.ts';
import { checkPeakMemory } from '../../../testkit/memory.ts';
import { until } from '../../../testkit/until.ts';

export const CALLBACK = 'https://app.example/callback';

/** What workerd has printed when the Worker has not thrown. */
export const NOTHING_LOGGED = /^Listening on \S+$/;

const SDKS = {
  v1: { make: (info) => new OldClient(info), Http: OldHttp },
  v2: {
    make: (info) => new Client(info, { versionNegotiation: { mode: 'auto' } }),
    Http: StreamableHTTPClientTransport,
  },
};

/**
 * `clankie edge serve` on real workerd, ended with the sandbox. `owner` is the home that holds the owner's key, and
 * `ask` is its API. `kill` is kill -9, and `start` brings it back at the same address.
 */
export async function startEdge(
  sandbox,
  owner = addClankie(sandbox, { env: { CLANKIE_HOME: join(sandbox.root, 'edge') } }),
) {
  const secrets = new Secrets(owner.places);
  let server = null;
  const edge = {
    sandbox,
    owner,
    secrets,
    url: '',
    ask: (name, input = {}) => askEdge(secrets, name, input),
    async start(flags = []) {
      server = owner.follow(['edge', 'serve', '--json', ...flags], { timeout: 0 });
      const [ready] = await until('the Edge to start', () => server.lines().length > 0 && server.lines());
      if (!ready.running) throw new Error(`The Edge did not start: ${server.output()}`);
      edge.url = ready.url;
    },
    /** No heap cap reaches workerd. */
    checkMemory: () => listDescendants(server.subprocess.pid).forEach(checkPeakMemory),
    /** Gives what workerd logged. */
    async kill() {
      server.subprocess.kill('SIGKILL');
      const { stderr } = await server.subprocess;
      const isGone = () =>
        fetch(edge.url).then(
          (response) => response.body.cancel(),
          () => true,
        );
      await until('workerd to die', isGone);
      return stderr;
    },
  };
  await edge.start(['--port', '0']);
  return edge;
}

const listDescendants = (pid) =>
  globSync(`/proc/${pid}/task/${pid}/children`)
    .flatMap((file) => readFileSync(file, 'utf8').match(/\d+/g) ?? [])
    .flatMap((child) => [child, ...listDescendants(child)]);

/** Enrols a home through the CLI, which starts its link. `url` is another way to the Edge, such as a wire. */
export async function enrolDevice(edge, clankie, name, url = edge.url) {
  const { code } = await edge.ask('device.invite');
  edge.sandbox.onDispose(() => stopLink(clankie.places));
  const device = await clankie.json(['edge', 'enrol', url, '--name', name], { input: code });
  await untilLink(clankie, 'connected');
  return device;
}

export const untilLink = (clankie, state) =>
  until(`the link to be ${state}`, () => readLinkStatus(clankie.places).state === state);

/** A device with no process of its own. Each `link()` is the real link's socket, answering through `relay`. */
export async function simulateDevice(edge, name, url = edge.url) {
  const { code } = await edge.ask('device.invite');
  const { device_id, secret } = await callEdge(edge, 'device.enrol', { code, name });
  function link(relay, options = {}) {
    const [states, stop] = [[], new AbortController()];
    const onState = (state) => states.push(state);
    const full = { cancel() {}, dropReads() {}, answer: relay.answer.bind(relay) };
    const parts = {
      device: { url, device_id, secret },
      relay: relay.cancel ? relay : full,
      onState,
      signal: stop.signal,
    };
    const ended = stayConnected({ ...parts, ...options });
    edge.sandbox.onDispose(() => stop.abort());
    const is = (state) => until(`${name} to be ${state}`, () => states.at(-1) === state, { intervalMs: 10 });
    return { states, ended, is, stop: () => stop.abort() };
  }
  return { device_id, secret, link };
}

export const refusalOf = (promise) =>
  promise.then(
    () => 'accepted',
    ({ code }) => code,
  );

export const VERIFIER = 'v'.repeat(43);

/** Another request from the client that `app` registered. */
export function authorizeUrl(edge, app, more = {}) {
  const query = new URLSearchParams({
    response_type: 'code',
    client_id: app.saved.clientInformation.client_id,
    redirect_uri: CALLBACK,
    state: 'st',
    code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
    code_challenge_method: 'S256',
    ...more,
  });
  return `${edge.url}/authorize?${query}`;
}

/** What a browser does with the consent page. `finish` gives the address that it is sent on to. */
export async function openConsent(address) {
  const page = await fetch(address);
  const html = await page.text();
  const [, code] = /id="code">([^<]+)/.exec(html) ?? [];
  if (!code) throw new Error(`There is no consent page: ${page.status} ${html}`);
  const handle = /name="handle" value="([^"]+)"/.exec(html)[1];
  const cookie = page.headers.getSetCookie()[0].split(';')[0];
  const submit = (headers = { cookie }) =>
    fetch(new URL('/authorize', address), {
      method: 'POST',
      headers,
      body: new URLSearchParams({ handle }),
      redirect: 'manual',
    });
  return { code, html, submit, finish: async () => new URL((await submit()).headers.get('location')) };
}

/** The SDK's own client, taken through discovery, registration, PKCE and consent. `consent` gives the callback's address. */
export async function connectTo(
  edge,
  { sdk = 'v2', grants = GRANTS, name = 'Test app', consent, callback = CALLBACK } = {},
) {
  const saved = {};
  const authProvider = {
    redirectUrl: callback,
    clientMetadata: {
      client_name: name,
      redirect_uris: [callback],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    redirectToAuthorization: (address) => void Object.assign(saved, { address }),
  };
  for (const field of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[field] = () => saved[field];
    authProvider[`save${field[0].toUpperCase()}${field.slice(1)}`] = (value) =>
      void Object.assign(saved, { [field]: value });
  }
  const { make, Http } = SDKS[sdk];
  const open = () => new Http(new URL('/mcp', edge.url), { authProvider });
  const info = { name: 'test', version: '1' };
  const first = open();
  const refusal = await make(info)
    .connect(first)
    .catch((error) => error);
  if (!saved.address) throw refusal ?? new Error('The Edge asked for no token');

  async function approve(address) {
    const page = await openConsent(address);
    saved.connector = await edge.ask('request.approve', { code: page.code, grants });
    return page.finish();
  }
  const { searchParams } = await (consent ?? approve)(saved.address);
  await first.finishAuth(sdk === 'v2' ? searchParams : searchParams.get('code'));
  const client = make(info);
  await client.connect(open());
  edge.sandbox.onDispose(() => client.close());

  /** A tool's document, whether it failed or not. */
  async function attempt(tool, input = {}, options = undefined) {
    const { content } = await client.callTool({ name: `herdr_${tool}`, arguments: input }, options);
    return JSON.parse(content[0].text);
  }
  return {
    client,
    saved,
    attempt,
    /** The document of a tool that must succeed. */
    async use(tool, input) {
      const document = await attempt(tool, input);
      if (!document.ok) throw new Error(`herdr_${tool} failed: ${JSON.stringify(document)}`);
      return document;
    },
    call: (method, params = {}, more = {}) => attempt('call', { method, params: JSON.stringify(params), ...more }),
  };
}

/**
 * A way to the Edge that can fail. `cut` resets what is open, `isDown` refuses what is new, and `drops` loses all that
 * is sent `up` to the Edge or `down` from it, as a dead network does. `dropped` and `passed` count chunks.
 */
export async function addWire(edge) {
  const sockets = new Set();
  const server = createServer((near) => {
    wire.connections++;
    if (wire.isDown) return void near.destroy();
    const far = dial(Number(new URL(edge.url).port), '127.0.0.1');
    for (const [from, to, way] of [
      [near, far, 'up'],
      [far, near, 'down'],
    ]) {
      sockets.add(from.setNoDelay());
      from.on('data', (chunk) => (wire.drops === way ? wire.dropped++ : to.write(chunk, () => wire.passed[way]++)));
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy());
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const wire = {
    url: `http://127.0.0.1:${server.address().port}`,
    isDown: false,
    drops: null,
    dropped: 0,
    passed: { up: 0, down: 0 },
    connections: 0,
    cut() {
      for (const socket of sockets) socket.destroy();
      wire.drops = null;
    },
  };
  edge.sandbox.onDispose(() => wire.cut() ?? void server.close());
  return wire;
}
