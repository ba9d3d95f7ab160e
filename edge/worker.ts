import { ClankieError, catalogue } from '../src/core/errors.ts';
import { LINK_PATH } from '../src/integrations/edge/protocol.ts';
import { serveApi } from './api.ts';
import type { Env } from './env.ts';
import { relayWebhook, WEBHOOK_PATH } from './linear.ts';
import { acceptLink } from './link.ts';
import { serveOAuth } from './oauth.ts';

export { Device } from './device/device.ts';
export { Hub } from './hub/hub.ts';

export default {
  fetch: (request, env, context) => route(request, env, context).catch(toErrorResponse),
} satisfies ExportedHandler<Env>;

async function route(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
  if (!env.OWNER_KEY_HASH) throw new ClankieError('edge_missing', 'This Edge has no owner, so it serves nobody.');
  const { pathname } = new URL(request.url);
  if (pathname === LINK_PATH) return acceptLink(request, env);
  if (request.method === 'POST' && pathname.startsWith('/v1/')) return serveApi(request, env, pathname.slice(4));
  const inbox = request.method === 'POST' && WEBHOOK_PATH.exec(pathname)?.[1];
  return inbox ? relayWebhook(request, env, inbox) : serveOAuth(request, env, context);
}

function toErrorResponse(thrown: unknown): Response {
  if (!(thrown instanceof ClankieError)) console.error(thrown);
  const error =
    thrown instanceof ClankieError
      ? thrown
      : new ClankieError('internal', 'The Edge broke.', { hint: "Its owner can read why in the Worker's log." });
  const headers = error.code === 'too_many_attempts' ? { 'retry-after': '60' } : undefined;
  return Response.json({ error: error.toJSON() }, { status: catalogue[error.code]?.http ?? 500, headers });
}
