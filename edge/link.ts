import { ClankieError } from '../src/core/errors.ts';
import { CLOSE, LINK_HEADERS } from '../src/integrations/edge/protocol.ts';
import { refuseLink } from './device/link-socket.ts';
import { deviceAt, type Env } from './env.ts';
import { countAttempt } from './guards.ts';
import { askHub } from './hub/ask.ts';
import { hashBearer } from './secrets.ts';

/** The secret is checked first, so that a stranger cannot create a Durable Object. */
export async function acceptLink(request: Request, env: Env): Promise<Response> {
  if (request.headers.get('upgrade')?.toLowerCase() !== 'websocket') {
    throw new ClankieError('invalid_input', "This is a device's WebSocket.");
  }
  const id = request.headers.get(LINK_HEADERS.device) ?? '';
  const status = await askHub(env, 'devices', 'checkSecret', id, await hashBearer(request));
  if (status === 'enrolled') return deviceAt(env, id).fetch(request);
  if (status === 'unknown') await countAttempt(request, env, 'link');
  return refuseLink(CLOSE[status]);
}
