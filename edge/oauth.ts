import { getOAuthApi, OAuthProvider, type OAuthProviderOptions } from '@cloudflare/workers-oauth-provider';
import { limits } from '../src/core/limits.ts';
import { CONSENT_PATH, serveConsent } from './consent.ts';
import type { Env, OAuthEnv } from './env.ts';
import { countAttempt, readBody } from './guards.ts';
import { askHub } from './hub/ask.ts';
import { serveMcp } from './mcp.ts';

const [MCP, TOKEN, REGISTER] = ['/mcp', '/oauth/token', '/oauth/register'];
const IDLE_SECONDS = limits.connectorIdleDays * 86_400;

// Connectors look for the same two documents in all these places.
const ALIASES: [RegExp, string][] = [
  [
    /^(\/mcp)?\/\.well-known\/(oauth-authorization-server|openid-configuration)(\/mcp)?$/,
    '/.well-known/oauth-authorization-server',
  ],
  [/^(\/mcp)?\/\.well-known\/oauth-protected-resource$/, '/.well-known/oauth-protected-resource/mcp'],
];

/**
 * What is done with a client id that is the address of a metadata document. Anybody can send one, so it is fetched only
 * where attempts are counted first or the owner has approved the caller, and a copy is stored only for the latter.
 */
type Documents = 'refused' | 'fetched' | 'stored';

let built: { origin: string; providers: Partial<Record<Documents, OAuthProvider<OAuthEnv>>> } | undefined;

/** Discovery, registration, consent and tokens, and MCP behind them. */
export async function serveOAuth(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const origin = originOf(request, env);
  const path = ALIASES.find(([pattern]) => pattern.test(pathname))?.[1] ?? pathname;
  const { method, headers } = request;
  if (path === REGISTER && method === 'POST') await countAttempt(request, env, 'register');
  // MCP's own body is read once its token has been checked.
  const body = path === MCP || !request.body ? request.body : await readBody(request, limits.edgeFormBytes);

  const documents = path !== TOKEN ? 'fetched' : (await isFromConnector(body, env)) ? 'stored' : 'refused';
  if (built?.origin !== origin) built = { origin, providers: {} };
  built.providers[documents] ??= new OAuthProvider(describeProvider(origin, documents));
  const provider = built.providers[documents];
  const addressed = new Request(`${origin}${path}${search}`, { method, headers, body });
  const response = await provider.fetch(addressed, addStorage(env), context);
  if (path === REGISTER && response.ok) await askHub(env, 'connectors', 'trimRegistrations');
  // Only failures count, or a stranger's could keep a connector from refreshing.
  if (path === TOKEN && !response.ok) await countAttempt(request, env, 'token');
  return response;
}

export const openOAuth = (request: Request, env: Env) =>
  getOAuthApi(describeProvider(originOf(request, env), 'refused'), addStorage(env));

const originOf = (request: Request, env: Env) => env.ORIGIN ?? new URL(request.url).origin;

/** A code or a token begins with the id of the connector that it was issued to. */
async function isFromConnector(body: unknown, env: Env): Promise<boolean> {
  const form = new URLSearchParams(body instanceof Blob ? await body.text() : '');
  const id = (form.get('code') ?? form.get('refresh_token') ?? form.get('token'))?.split(':')[0];
  return id !== undefined && (await askHub(env, 'connectors', 'list')).some((connector) => connector.id === id);
}

const describeProvider = (origin: string, documents: Documents): OAuthProviderOptions<OAuthEnv> => ({
  apiRoute: MCP,
  apiHandler: { fetch: (request, env, { props }) => serveMcp(request, env, (props as { id: string }).id) },
  defaultHandler: { fetch: serveConsent },
  authorizeEndpoint: CONSENT_PATH,
  tokenEndpoint: TOKEN,
  clientRegistrationEndpoint: REGISTER,
  clientIdMetadataDocumentEnabled: documents !== 'refused',
  clientIdMetadataDocumentFallback: documents === 'stored',
  resourceMetadata: { resource: `${origin}${MCP}`, authorization_servers: [origin], resource_name: 'Clankie' },
  accessTokenTTL: limits.accessTokenMinutes * 60,
  refreshTokenTTL: IDLE_SECONDS,
  refreshTokenIdleTTL: IDLE_SECONDS,
  // A client's secret would expire with it, even in use. The hub drops the clients that nobody approved.
  clientRegistrationTTL: undefined,
  // By default each refusal is logged, and anybody can cause one.
  onError: () => {},
});

/** The library wants Workers KV. workerd has none, and on Cloudflare a revocation could take a minute to spread. */
function addStorage(env: Env): OAuthEnv {
  const OAUTH_KV = {
    async get(key: string, options?: { type?: string }) {
      const value = await askHub(env, 'kv', 'get', key);
      return value !== null && options?.type === 'json' ? JSON.parse(value) : value;
    },
    put: (key: string, value: string, options = {}) => askHub(env, 'kv', 'put', key, value, options),
    delete: (key: string) => askHub(env, 'kv', 'delete', key),
    list: (options = {}) => askHub(env, 'kv', 'list', options),
  };
  return { ...env, OAUTH_KV } as Env as OAuthEnv;
}
