import { STATUS_CODES } from 'node:http';
import type { Flags } from '../../core/flags.ts';
import { now } from '../../core/ids.ts';
import { oneLine } from '../../core/text.ts';
import type { AlertRequest } from './channels.ts';

// These ask for another try. Any other 4xx, or a move that is permanent, would be the answer every time.
const PASSING = [408, 409, 421, 423, 425, 429];
const BODY_BYTES = 1000;

export const isRefusal = (status: number): boolean =>
  status === 301 || status === 308 || (status >= 400 && status < 500 && !PASSING.includes(status));

type Refusal = { problem: string; at: string };

/** For each channel that refused the last alert that it answered, why. */
export class Refusals {
  readonly #flags: Flags;

  constructor(flags: Flags) {
    this.#flags = flags;
  }

  read(): Record<string, Refusal> {
    return JSON.parse(this.#flags.get('alert_refusals') ?? '{}');
  }

  /** A null problem clears the channel's. Those of channels that no longer exist are dropped. */
  note(channel: string, problem: string | null, channels: string[]): void {
    const before = this.read();
    if (problem === null && !before[channel]) return;
    const others = Object.entries(before).filter(([each]) => each !== channel && channels.includes(each));
    const own = problem === null ? {} : { [channel]: { problem, at: now() } };
    this.#flags.set('alert_refusals', JSON.stringify({ ...Object.fromEntries(others), ...own }));
  }
}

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
