import * as z from 'zod';
import { jsonColumn } from '../../core/columns.ts';
import { ClankieError, codeOf } from '../../core/errors.ts';
import { now } from '../../core/ids.ts';
import { limits } from '../../core/limits.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { Uses } from '../shared/context.ts';
import type { AlertRequest, Notice } from './outbox.ts';
import { buildPushRequest, isPushService } from './push.ts';
import { explainRefusal, isRefusal } from './refusals.ts';
import type { Subscriptions } from './subscriptions.ts';
import { buildWebhookRequest } from './webhook.ts';

const WEBHOOK = 'webhook';

/** `problem` never holds the address, which is a secret. `isFinal`: a retry would fail too. */
type SendResult = { problem: string | null; isFinal?: boolean };

const refusalsSchema = jsonColumn(z.record(z.string(), z.object({ problem: z.string(), at: z.string() })));

export type Channels = ReturnType<typeof createChannels>;

/** Where alerts go: the webhook, and each push subscription by its endpoint. */
export function createChannels(services: Uses<'settings' | 'secrets' | 'flags'>, subscriptions: Subscriptions) {
  const { settings, secrets, flags } = services;

  function list(): string[] {
    return [...(secrets.has('webhook') ? [WEBHOOK] : []), ...subscriptions.listEndpoints()];
  }

  function listRefused() {
    const refused = readRefusals();
    return list().flatMap((each) => (refused[each] ? { channel: describeChannel(each), ...refused[each] } : []));
  }

  /** Tries once, and never throws. */
  function send(channel: string, notice: Notice, signal: AbortSignal): Promise<SendResult> {
    return withDeadline(limits.alertSeconds * 1000, signal, async (scope) => {
      try {
        const built = await buildRequest(channel, notice);
        if (!built) return { problem: 'it is no longer set up', isFinal: true };
        const { url, ...request } = built;
        // A redirect would lead to an address that the owner did not choose.
        const response = await fetch(url, { ...request, method: 'POST', redirect: 'manual', signal: scope });
        const { ok, status } = response;
        const isGone = channel !== WEBHOOK && (status === 404 || status === 410);
        const refusal = isRefusal(status) && !isGone ? await explainRefusal(response, built) : null;
        void response.body?.cancel().catch(() => {});
        if (isGone) subscriptions.remove(channel);
        if (ok || refusal) saveRefusal(channel, refusal);
        return { problem: ok ? null : (refusal ?? `HTTP ${status}`), isFinal: isRefusal(status) };
      } catch (error) {
        if (error instanceof ClankieError) return { problem: error.message };
        return { problem: scope.aborted ? 'no answer' : (codeOf((error as Error).cause) ?? 'the request failed') };
      }
    });
  }

  function readRefusals() {
    return refusalsSchema.parse(flags.get('alert_refusals') ?? '{}');
  }

  /** A null problem clears the channel's refusal. Refusals of channels that no longer exist are dropped. */
  function saveRefusal(channel: string, problem: string | null): void {
    try {
      const [before, channels] = [readRefusals(), list()];
      if (problem === null && !before[channel]) return;
      const others = Object.entries(before).filter(([each]) => each !== channel && channels.includes(each));
      const own = problem === null ? {} : { [channel]: { problem, at: now() } };
      flags.set('alert_refusals', JSON.stringify({ ...Object.fromEntries(others), ...own }));
    } catch {
      // On a full disk, an alert that has been sent must still count as sent.
    }
  }

  async function buildRequest(channel: string, notice: Notice): Promise<AlertRequest | undefined> {
    const publicUrl = settings['service.publicUrl'];
    if (channel === WEBHOOK) {
      const webhook = secrets.read('webhook');
      return webhook && buildWebhookRequest(notice, webhook, publicUrl);
    }
    const subscription = isPushService(channel, settings['alerts.pushHosts']) && subscriptions.find(channel);
    return subscription ? buildPushRequest(notice, subscription, { secrets, publicUrl }) : undefined;
  }

  return { list, listRefused, send };
}

/** A name that is safe to show and to log. */
export const describeChannel = (channel: string): string =>
  channel === WEBHOOK ? WEBHOOK : `push (${new URL(channel).host})`;
