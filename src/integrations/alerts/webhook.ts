import { unescape as decode } from 'node:querystring';
import type { StoredSecret } from '../../settings/secrets.ts';
import type { AlertRequest, Notice } from './outbox.ts';

/** An alert as ntfy takes it: the text is the body, and the rest is in headers. */
export function buildWebhookRequest(notice: Notice, secret: StoredSecret<'webhook'>, publicUrl?: string): AlertRequest {
  const { url, token } = secret;
  const address = new URL(url);
  const login = address.username || address.password ? decode(`${address.username}:${address.password}`) : undefined;
  const authorization = token ? `Bearer ${token}` : login && `Basic ${Buffer.from(login).toString('base64')}`;
  address.username = '';
  address.password = '';
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    'x-title': encodeHeader(notice.title),
    'x-priority': notice.isUrgent ? '4' : '3',
    'x-sequence-id': notice.tag,
    'idempotency-key': notice.tag,
    ...(publicUrl && { 'x-click': new URL(notice.url, publicUrl).href }),
    ...(authorization && { authorization }),
  };
  return { url: address.href, headers, body: notice.body || notice.title };
}

// RFC 2047, which ntfy decodes. Text that merely looks like it is encoded too, so that it comes out as it went in.
const encodeHeader = (text: string) =>
  /[^ -~]|=\?/.test(text) ? `=?UTF-8?B?${Buffer.from(text).toString('base64')}?=` : text;
