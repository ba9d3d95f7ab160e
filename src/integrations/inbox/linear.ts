import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import { ClankieError } from '../../core/errors.ts';
import { tryParseJson } from '../../core/json.ts';
import { limits } from '../../core/limits.ts';
import { clip, escapeControls, oneLine } from '../../core/text.ts';
import type { IncomingItem } from './items.ts';

/** Header names are in lower case. */
export type WebhookRequest = { body: Buffer; headers: Record<string, string | string[] | undefined> };

// Each type of event has fields of its own, and Linear adds more. What is missing or odd is left out.
const text = z.string().optional().catch(undefined);
const subject = { identifier: text, title: text, name: text, description: text, body: text, url: text };
const part = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).optional().catch(undefined);
const eventSchema = z.object({
  type: z.string().min(1),
  action: z.string().min(1),
  webhookTimestamp: z.number(),
  url: text,
  actor: part({ name: text }),
  data: part({ ...subject, content: text, state: part({ name: text }), issue: part(subject), project: part(subject) }),
  updatedFrom: z.record(z.string(), z.unknown()).optional().catch(undefined),
  issueData: part(subject),
});

/** Checks the signature of the raw bytes before parsing them, and then the timestamp. */
export function verifyWebhook({ body, headers }: WebhookRequest, secret: string, now: number): IncomingItem {
  if (body.length > limits.inboxEventBytes) throw eventTooBig();
  const signature = String(headers['linear-signature']);
  const expected = createHmac('sha256', secret).update(body).digest();
  if (!/^[\da-f]{64}$/i.test(signature) || !timingSafeEqual(Buffer.from(signature, 'hex'), expected)) {
    const hint = "Give `clankie inbox setup` the webhook's signing secret.";
    throw new ClankieError('unauthorized', 'Linear-Signature does not match the body.', { hint });
  }
  const payload = tryParseJson(z.unknown(), body.toString());
  const event = eventSchema.safeParse(payload).data;
  if (!event)
    throw new ClankieError('invalid_input', 'An event is JSON with a type, an action and a webhookTimestamp.');
  if (Math.abs(now - event.webhookTimestamp) > limits.inboxSkewSeconds * 1000) {
    const message = `webhookTimestamp is more than ${limits.inboxSkewSeconds} s from now.`;
    throw new ClankieError('unauthorized', message, { hint: 'Check the clock of the computer that runs Clankie.' });
  }
  return { ...describe(event), fingerprint: fingerprintOf(payload) };
}

// Headers are unsigned and a retry has a new timestamp, so a repeat is recognised by the rest of the body.
function fingerprintOf(payload: unknown): string {
  try {
    return hash('sha256', JSON.stringify({ ...Object(payload), webhookTimestamp: undefined }));
  } catch {
    // `JSON.stringify` overflows the stack at depths that `JSON.parse` accepts.
    throw new ClankieError('invalid_input', 'The event is nested too deeply.');
  }
}

export const eventTooBig = () => new ClankieError('limit_exceeded', `An event may be ${limits.inboxEventBytes} bytes.`);

function describe({ type, action, url, actor, data, issueData, updatedFrom }: z.infer<typeof eventSchema>) {
  const about = data?.issue ?? (data?.title || data?.name ? data : data?.project) ?? data ?? issueData;
  const words = data?.body ?? about?.description ?? data?.content;
  const body = [describeUpdate(updatedFrom, data?.state?.name), words].filter(Boolean).join('\n\n');
  const title = [about?.identifier, about?.title ?? about?.name].filter(Boolean).join(' ');
  const link = URL.parse(url ?? about?.url ?? '');
  return {
    type: oneLine(type, 60),
    action: oneLine(action, 60),
    title: oneLine(title, 300) || oneLine(type, 60),
    body: clip(escapeControls(body), limits.inboxCharacters),
    // The page shows this as a link.
    url: link?.origin === 'https://linear.app' && link.href.length <= 2000 ? link.href : null,
    actor: oneLine(actor?.name ?? '', 100) || null,
  };
}

// An update carries the whole issue, so name the fields that changed.
function describeUpdate(before: Record<string, unknown> = {}, state: string | undefined): string | undefined {
  const changed = Object.keys(before)
    .filter((field) => !/(At|[sS]ortOrder|Data)$/.test(field))
    .map((field) => (field === 'stateId' && state ? `state (now ${state})` : field.replace(/Id(s?)$/, '$1')));
  return changed.length > 0 ? `Changed: ${oneLine(changed.join(', '), 300)}.` : undefined;
}
