import { ClankieError } from '../src/core/errors.ts';
import { limits } from '../src/core/limits.ts';
import { Uploads } from '../src/core/uploads.ts';
import type { Env } from './env.ts';
import { askHub } from './hub/ask.ts';

/** Counts an attempt from this address, and refuses it if there have been too many in the last minute. */
export async function countAttempt(
  request: Request,
  env: Env,
  what: string,
  most: number = limits.edgeAttemptsPerMinute,
): Promise<void> {
  // Only Cloudflare vouches for this header. Behind another proxy, everybody shares one count.
  const address = env.ORIGIN ? '' : (request.headers.get('cf-connecting-ip') ?? '');
  if (await askHub(env, 'kv', 'countUpTo', `attempts:${what}:${address}`, most, 60)) return;
  throw new ClankieError('too_many_attempts', `There have been over ${most} such attempts in a minute.`);
}

// The memory budget is per isolate.
const uploads = new Uploads();

/** Stops reading at the limit, whatever length the request declares. */
export async function readBody({ body }: Request, most: number): Promise<Blob> {
  const bytes = await uploads.read(body ?? [], most);
  if (bytes.length > most) throw new ClankieError('limit_exceeded', `This request may be ${most} bytes.`);
  return new Blob([bytes]);
}
