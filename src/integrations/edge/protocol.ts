// What the Edge and a link say to each other. The Worker bundles it, so it loads nothing of Node's.
// The two are upgraded apart, so a frame may only gain fields, and each end passes over what it does not know.

import * as z from 'zod';
import { GRANTS } from '../../core/callers.ts';
import { DELIVERY_STATES } from '../../core/delivery-states.ts';
import type { Failure } from '../../core/errors.ts';

export const LINK_PATH = '/link';

/** Sent with the upgrade, beside the device's secret. `link` is an id that each link makes up when it starts. */
export const LINK_HEADERS = { device: 'clankie-device', link: 'clankie-link', version: 'clankie-version' };

/** Cloudflare answers `ping` itself without waking the object, so an idle link costs no running time. */
export const HEARTBEAT = { ping: 'ping', pong: 'pong' };

/**
 * A link that must be upgraded sends this after each answer. The Edge holds new calls, closes the socket as `renewing`
 * once no request is open, and keeps the held calls for the next link.
 */
export const RENEW = 'renew';

/** A browser's WebSocket hides the status of a refused upgrade, so a refusal is a close code too. */
export const CLOSE = {
  leaving: 1000,
  garbled: 4400,
  unknown: 4401,
  revoked: 4403,
  stale: 4408,
  replaced: 4409,
  renewing: 4410,
};

export const deliveryState = z.enum(DELIVERY_STATES);

const word = z.string().min(1).max(1000);
const connector = z.object({ id: word, name: word, grants: z.array(z.enum(GRANTS)) });
const block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('image'), data: z.string(), mimeType: z.string() }),
]);
const result = z
  .object({ content: z.array(block), isError: z.boolean().optional() })
  .refine(({ content: [first] }) => first?.type === 'text' && parseObject(first.text), 'It must begin with a document');

/** What the Edge asks of a link. A call that may change something has a key. */
export const linkRequests = {
  call: z.object({ connector, tool: word, input: z.record(z.string(), z.unknown()), key: word.optional() }),
  settle: z.object({ connector, key: word }),
  hook: z.object({ base64: z.string(), signature: z.string() }),
};

export const linkResponses = {
  call: z.object({ result }),
  /** A null receipt means that the key was never used, and that no call which the link has received will use it. */
  settle: z.object({
    receipt: z.object({ id: word, delivery_state: deliveryState }).nullable(),
    result: result.optional(),
  }),
  hook: z.object({ status: z.union([z.literal(200), z.int().min(400).max(599)]), body: z.string() }),
};

/** The service gave no answer. */
export const unanswered = z.object({
  error: z.looseObject({ code: word, message: z.string(), hint: z.string() }).transform((error) => error as Failure),
  delivery_state: deliveryState.extract(['not_delivered', 'delivery_unknown']),
});

/** Frames from the Edge that need no answer. */
export const linkNotice = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('welcome') }),
  z.object({ kind: z.literal('cancel'), id: z.string() }),
  z.object({ kind: z.literal('close'), code: z.int() }),
]);

export type Connector = z.infer<typeof connector>;
export type RelayedResult = z.infer<typeof result>;
export type LinkRequestKind = keyof typeof linkRequests;
export type LinkRequests = { [K in LinkRequestKind]: z.infer<(typeof linkRequests)[K]> };
export type LinkResponses = { [K in LinkRequestKind]: z.infer<(typeof linkResponses)[K]> };
export type Unanswered = z.infer<typeof unanswered>;

export type LinkRequest = { [K in LinkRequestKind]: { kind: K; id: string } & LinkRequests[K] }[LinkRequestKind];
export type ToLink = LinkRequest | z.infer<typeof linkNotice>;
export type ToEdge = { id: string; answer: LinkResponses[LinkRequestKind] | Unanswered };

export const documentOf = ({ content: [first] }: RelayedResult): Record<string, unknown> =>
  (first?.type === 'text' && parseObject(first.text)) || {};

/** Every frame except the heartbeat and `RENEW` is a JSON object, and so is every document. */
export function parseObject(text: unknown): Record<string, unknown> | undefined {
  try {
    const value = typeof text === 'string' && JSON.parse(text);
    return value && typeof value === 'object' && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
