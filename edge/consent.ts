import { AuthorizationError, CimdFetchError } from '@cloudflare/workers-oauth-provider';
import { ClankieError } from '../src/core/errors.ts';
import { oneLine } from '../src/core/text.ts';
import { showProblem, showRequest } from './consent-page.ts';
import type { OAuthEnv } from './env.ts';
import { countAttempt } from './guards.ts';
import { askHub } from './hub/ask.ts';
import { hash } from './secrets.ts';

export const CONSENT_PATH = '/authorize';

/** The page grants nothing. It shows a code, and waits for the owner to answer somewhere else. */
export async function serveConsent(request: Request, env: OAuthEnv): Promise<Response> {
  if (new URL(request.url).pathname !== CONSENT_PATH) {
    throw new ClankieError('not_found', 'There is no such route.', { hint: "A connector's address ends in /mcp." });
  }
  try {
    return await (request.method === 'POST' ? proceed : begin)(request, env);
  } catch (error) {
    // No redirect: anybody can register any address, and the owner has not yet seen this one.
    if (error instanceof AuthorizationError) return showProblem(error.description);
    if (error instanceof CimdFetchError)
      return showProblem(
        `The app's metadata document cannot be used. It must be at a public address. ${oneLine(error.detail, 200)}`,
      );
    throw error;
  }
}

async function begin(request: Request, env: OAuthEnv): Promise<Response> {
  await countAttempt(request, env, 'consent');
  const oauth = env.OAUTH_PROVIDER;
  const asked = await oauth.parseAuthRequest(request);
  // The library would let a client with a secret skip PKCE.
  if (asked.codeChallengeMethod !== 'S256' || !asked.codeChallenge) return showProblem('It must use PKCE with S256.');
  const { clientName, clientDomain, redirectHost } = await oauth.describeConsent(asked);
  const { handle, headers } = await oauth.beginConsent(asked);
  const who = { client_name: oneLine(clientName, 80), redirect_host: oneLine(redirectHost) };
  const code = await askHub(env, 'requests', 'open', await hash(handle), asked.clientId, who);
  return showRequest({ ...who, code, clientDomain }, handle, headers);
}

async function proceed(request: Request, env: OAuthEnv): Promise<Response> {
  const oauth = env.OAUTH_PROVIDER;
  const form = new URLSearchParams(await request.text());
  const handle = form.get('handle') ?? '';
  const handleHash = await hash(handle);
  const asked = await askHub(env, 'requests', 'find', handleHash);
  if (form.has('poll')) return Response.json({ waiting: asked?.state === 'waiting' });
  if (!asked) return showProblem('This request has expired, or was used already.');
  if (asked.state === 'waiting' && !form.has('cancel')) return showRequest(asked, handle, new Headers());

  // The library checks that this is the browser that began the request.
  const id = form.has('cancel') ? null : asked.connector_id;
  const { headers, request: approved } = await (id
    ? oauth.approveConsent(request, handle)
    : oauth.denyConsent(request, handle));
  if (id) {
    // Each approval is a user of its own, since many accounts of one product share a client id.
    // Scopes mean nothing here, and a client may balk if it gets fewer than it asked for.
    const grant = { request: approved, userId: id, metadata: {}, scope: approved.scope, props: { id } };
    headers.set('location', (await oauth.completeAuthorization(grant)).redirectTo);
  }
  await askHub(env, 'requests', 'close', handleHash);
  return new Response(null, { status: 303, headers });
}
