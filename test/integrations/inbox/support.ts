import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { limits } from '../../../src/core/limits.ts';

export const SECRET = 'lin_wh_0123456789abcdef';

export const issueEvent = (title, description = '', more = {}) => ({
  action: 'create',
  type: 'Issue',
  actor: { name: 'A reporter' },
  url: 'https://linear.app/team/issue/ENG-12',
  data: { identifier: 'ENG-12', title, description },
  webhookTimestamp: Date.now(),
  ...more,
});

export const sign = (body, secret = SECRET) => createHmac('sha256', secret).update(body).digest('hex');

/** Posts as Linear would through a proxy, which passes on its public name. */
export async function deliver({ client }, event, signature) {
  // Indented, so that a signature over parsed and rewritten JSON would not match.
  const body = typeof event === 'string' ? event : JSON.stringify(event, null, 1);
  const headers = {
    host: 'clankie.example.test',
    'content-type': 'application/json; charset=utf-8',
    'linear-signature': signature ?? sign(body),
  };
  const { url } = await client.call('status', {});
  const outgoing = request(`${url}/hooks/linear`, { method: 'POST', headers, agent: false });
  outgoing.setHeader('content-length', Buffer.byteLength(body));
  // One that is too big is refused by its length, and writing it would race with that.
  if (body.length > limits.inboxEventBytes) outgoing.flushHeaders();
  else outgoing.end(body);
  const [response] = await once(outgoing, 'response');
  return { status: response.statusCode, ...(await json(response)) };
}
