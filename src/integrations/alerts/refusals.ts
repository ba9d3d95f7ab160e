import { STATUS_CODES } from 'node:http';
import { oneLine } from '../../core/text.ts';
import type { AlertRequest } from './outbox.ts';

// These statuses invite a retry. Any other 4xx, or a permanent redirect, would recur.
const PASSING = [408, 409, 421, 423, 425, 429];
const BODY_BYTES = 1000;

export const isRefusal = (status: number): boolean =>
  status === 301 || status === 308 || (status >= 400 && status < 500 && !PASSING.includes(status));

/** The status, with the server's own reason unless that repeats part of the address or the credential. */
export async function explainRefusal(response: Response, { url, headers }: AlertRequest): Promise<string> {
  const text = await readStart(response).catch(() => '');
  const stated = /"(?:reason|message|error)"\s*:\s*"([^"]+)"/.exec(text)?.[1] ?? (/^\s*[<{]/.test(text) ? '' : text);
  const { pathname, search } = new URL(url);
  const credential = (headers.authorization ?? headers.Authorization)?.replace(/^\S+ /, '');
  const secrets = [pathname, search, credential].join(' ').match(/[\w-]{3,}/g) ?? [];
  const reason = secrets.some((secret) => stated.includes(secret)) ? '' : oneLine(stated, 200);
  return [`HTTP ${response.status} ${STATUS_CODES[response.status] ?? ''}`.trim(), reason].filter(Boolean).join(': ');
}

async function readStart({ body }: Response): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const chunk of body ?? []) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= BODY_BYTES) break;
  }
  return start.toString('utf8', 0, BODY_BYTES);
}
