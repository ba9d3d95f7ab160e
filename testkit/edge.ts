import { createHash } from 'node:crypto';
import { globSync, readFileSync } from 'node:fs';
import { createServer, connect as dial, type Socket } from 'node:net';
import { join } from 'node:path';
import type { OAuthClientProvider } from '@modelcontextprotocol/client';
import { stopLink } from '../src/control/edge/link.ts';
import { GRANTS, type Grant } from '../src/core/callers.ts';
import type { EdgeCall, EdgeInput } from '../src/integrations/edge/api.ts';
import { askEdge, callEdge } from '../src/integrations/edge/client.ts';
import { stayConnected } from '../src/integrations/link/connection.ts';
import type { LinkState } from '../src/integrations/link/state.ts';
import { type LinkStatus, readLinkStatus } from '../src/integrations/link/state.ts';
import { Secrets } from '../src/settings/secrets.ts';
import { addClankie, type Clankie } from './clankie.ts';
import { SDKS, type Sdk, useTools } from './mcp.ts';
import { checkPeakMemory } from './memory.ts';
import { listenOnLoopback } from './port.ts';
import { present } from './present.ts';
import type { Sandbox } from './sandbox.ts';
import { until } from './until.ts';

export const CALLBACK = 'https://app.example/callback';

/** What workerd has printed when the Worker has not thrown. */
export const NOTHING_LOGGED = /^Listening on \S+$/;

export type Edge = Awaited<ReturnType<typeof startEdge>>;
export type Connector = Awaited<ReturnType<typeof connectTo>>;
export type EdgeRelay = Awaited<ReturnType<typeof addEdgeRelay>>;
type LinkOptions = Parameters<typeof stayConnected>[0];
type ConnectorOptions = {
  sdk?: Sdk;
  grants?: readonly Grant[];
  name?: string;
  /** Takes the consent page's address, and gives the callback's. */
  consent?: (address: URL) => Promise<URL>;
  callback?: string;
};
/** What an OAuth client keeps, and what the owner approved. */
type SavedAuth = {
  address?: URL;
  connector?: unknown;
  clientInformation?: Awaited<ReturnType<OAuthClientProvider['clientInformation']>>;
  tokens?: Awaited<ReturnType<OAuthClientProvider['tokens']>>;
  codeVerifier?: string;
  discoveryState?: Parameters<NonNullable<OAuthClientProvider['saveDiscoveryState']>>[0];
};

/**
 * `clankie edge serve` on real workerd, ended with the sandbox. `owner` is the home that holds the owner's key, and
 * `ask` is its API. `kill` is kill -9, and `start` brings it back at the same address.
 */
export async function startEdge(
  sandbox: Sandbox,
  owner = addClankie(sandbox, { env: { CLANKIE_HOME: join(sandbox.root, 'edge') } }),
) {
  const secrets = new Secrets(owner.places);
  let server: ReturnType<Clankie['follow']>;
  const edge = {
    sandbox,
    owner,
    secrets,
    url: '',
    ask: <Name extends EdgeCall>(name: Name, input = {} as EdgeInput<Name>) => askEdge(secrets, name, input),
    async start(flags: string[] = []) {
      server = owner.follow(['edge', 'serve', '--json', ...flags], { timeout: 0 });
      const ready = await until('the Edge to start', () => server.lines<{ running?: true; url: string }>()[0]);
      if (!ready.running) throw new Error(`The Edge did not start: ${server.output()}`);
      edge.url = ready.url;
    },
    /** No heap cap reaches workerd. */
    checkMemory: () => listDescendants(present(server.subprocess.pid, 'pid of the Edge')).forEach(checkPeakMemory),
    /** Gives what workerd logged. */
    async kill() {
      server.subprocess.kill('SIGKILL');
      const { stderr } = await server.subprocess;
      const isGone = () =>
        fetch(edge.url).then(
          (response) => response.body?.cancel(),
          () => true,
        );
      await until('workerd to die', isGone);
      return stderr;
    },
  };
  await edge.start(['--port', '0']);
  return edge;
}

const listDescendants = (pid: number): number[] =>
  globSync(`/proc/${pid}/task/${pid}/children`)
    .flatMap((file) => readFileSync(file, 'utf8').match(/\d+/g) ?? [])
    .flatMap((child) => [Number(child), ...listDescendants(Number(child))]);

/** Enrols a home through the CLI, which starts its link. `url` is another way to the Edge, such as a relay. */
export async function enrolDevice(edge: Edge, clankie: Clankie, name: string, url = edge.url) {
  const { code } = await edge.ask('device.invite');
  edge.sandbox.onDispose(() => stopLink(clankie.places));
  const device = await clankie.json(['edge', 'enrol', url, '--name', name], { input: code });
  await untilLink(clankie, 'connected');
  return device;
}

export const untilLink = (clankie: Clankie, state: LinkStatus['state']) =>
  until(`the link to be ${state}`, () => readLinkStatus(clankie.places).state === state);

/** A device with no process of its own. Each `link()` is the real link's socket, answering through `relay`. */
export async function simulateDevice(edge: Edge, name: string, url = edge.url) {
  const { code } = await edge.ask('device.invite');
  const { device_id, secret } = await callEdge(edge, 'device.enrol', { code, name });
  function link(
    relay: LinkOptions['relay'] | Pick<LinkOptions['relay'], 'answer'>,
    options: Partial<LinkOptions> = {},
  ) {
    const states: LinkState[] = [];
    const stop = new AbortController();
    const ended = stayConnected({
      device: { url, device_id, secret },
      relay:
        'cancel' in relay ? relay : { cancel() {}, dropReads() {}, isIdle: true, answer: relay.answer.bind(relay) },
      onState: (state) => void states.push(state),
      signal: stop.signal,
      ...options,
    });
    edge.sandbox.onDispose(() => stop.abort());
    const is = (state: LinkState) => until(`${name} to be ${state}`, () => states.at(-1) === state, { intervalMs: 10 });
    return { states, ended, is, stop: () => stop.abort() };
  }
  return { device_id, secret, link };
}

export const refusalOf = (promise: Promise<unknown>): Promise<string> =>
  promise.then(
    () => 'accepted',
    ({ code }) => code,
  );

export const VERIFIER = 'v'.repeat(43);

/** Another request from the client that `app` registered. */
export function authorizeUrl(edge: Edge, app: Connector, more: Record<string, string> = {}) {
  const query = new URLSearchParams({
    response_type: 'code',
    client_id: present(app.saved.clientInformation, 'registration').client_id,
    redirect_uri: CALLBACK,
    state: 'st',
    code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
    code_challenge_method: 'S256',
    ...more,
  });
  return `${edge.url}/authorize?${query}`;
}

/** What a browser does with the consent page. `finish` gives the address that it is sent on to. */
export async function openConsent(address: string | URL) {
  const page = await fetch(address);
  const html = await page.text();
  const [, code] = /id="code">([^<]+)/.exec(html) ?? [];
  if (!code) throw new Error(`There is no consent page: ${page.status} ${html}`);
  const handle = present(/name="handle" value="([^"]+)"/.exec(html)?.[1], 'handle');
  const cookie = present(page.headers.getSetCookie()[0]?.split(';')[0], 'cookie');
  const submit = (headers: Record<string, string> = { cookie }) =>
    fetch(new URL('/authorize', address), {
      method: 'POST',
      headers,
      body: new URLSearchParams({ handle }),
      redirect: 'manual',
    });
  return {
    code,
    html,
    submit,
    finish: async () => new URL(present((await submit()).headers.get('location'), 'redirect')),
  };
}

/** The SDK's own client, taken through discovery, registration, PKCE and consent. */
export async function connectTo(
  edge: Edge,
  { sdk = 'v2', grants = GRANTS, name = 'Test app', consent, callback = CALLBACK }: ConnectorOptions = {},
) {
  const saved: SavedAuth = {};
  const save = (fields: SavedAuth) => void Object.assign(saved, fields);
  const authProvider: OAuthClientProvider = {
    redirectUrl: callback,
    clientMetadata: {
      client_name: name,
      redirect_uris: [callback],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    redirectToAuthorization: (address) => save({ address }),
    clientInformation: () => saved.clientInformation,
    saveClientInformation: (clientInformation) => save({ clientInformation }),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => save({ tokens }),
    codeVerifier: () => present(saved.codeVerifier, 'code verifier'),
    saveCodeVerifier: (codeVerifier) => save({ codeVerifier }),
    discoveryState: () => saved.discoveryState,
    saveDiscoveryState: (discoveryState) => save({ discoveryState }),
  };
  const { make, Http } = SDKS[sdk];
  const open = () => new Http(new URL('/mcp', edge.url), { authProvider });
  const first = open();
  const refusal = await make()
    .connect(first)
    .catch((error) => error);
  if (!saved.address) throw refusal ?? new Error('The Edge asked for no token');

  async function approve(address: URL) {
    const page = await openConsent(address);
    saved.connector = await edge.ask('request.approve', { code: page.code, grants: [...grants] });
    return page.finish();
  }
  const { searchParams } = await (consent ?? approve)(saved.address);
  await (sdk === 'v2' ? first.finishAuth(searchParams) : first.finishAuth(present(searchParams.get('code'), 'code')));
  const client = make();
  await client.connect(open());
  edge.sandbox.onDispose(() => client.close());

  const tools = useTools(client);
  return {
    ...tools,
    saved,
    call: <Fields = object>(method: string, params = {}, more = {}) =>
      tools.attempt<Fields>('call', { method, params: JSON.stringify(params), ...more }),
  };
}

/**
 * A relay in front of the Edge. `cut` resets what is open, `isDown` refuses what is new, and `drops` loses all that
 * is sent `up` to the Edge or `down` from it, as a dead network does. `dropped` and `passed` count chunks.
 */
export async function addEdgeRelay(edge: Edge) {
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    relay.connections++;
    if (relay.isDown) return void near.destroy();
    const far = dial(Number(new URL(edge.url).port), '127.0.0.1');
    for (const [from, to, way] of [
      [near, far, 'up'],
      [far, near, 'down'],
    ] as const) {
      sockets.add(from.setNoDelay());
      from.on('data', (chunk) => (relay.drops === way ? relay.dropped++ : to.write(chunk, () => relay.passed[way]++)));
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.destroy());
    }
  });
  const relay = {
    url: `http://127.0.0.1:${await listenOnLoopback(server)}`,
    isDown: false,
    drops: null as 'up' | 'down' | null,
    dropped: 0,
    passed: { up: 0, down: 0 },
    connections: 0,
    cut() {
      for (const socket of sockets) socket.destroy();
      relay.drops = null;
    },
  };
  edge.sandbox.onDispose(() => {
    relay.cut();
    server.close();
  });
  return relay;
}
