import { ClankieError, codeOf } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { withDeadline } from '../../core/waiting.ts';
import type { Settings } from '../../settings/schema.ts';
import type { Secrets } from '../../settings/secrets.ts';
import type { Notice } from './outbox.ts';
import { buildPushRequest, isPushService } from './push.ts';
import { explainRefusal, isRefusal, type Refusals } from './refusals.ts';
import type { Subscriptions } from './subscriptions.ts';
import { buildWebhookRequest } from './webhook.ts';

const WEBHOOK = 'webhook';

export type AlertRequest = { url: string; headers: Record<string, string>; body: string | Uint8Array<ArrayBuffer> };

/** `problem` never holds an address, which is a secret. If it `isFinal`, another try would fare no better. */
export type SendResult = { problem: string | null; isFinal?: boolean };

type Parts = { settings: Settings; secrets: Secrets; subscriptions: Subscriptions; refusals: Refusals };

/** The ways to the owner: the webhook, and each subscription by its endpoint. */
export class Channels {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  list(): string[] {
    const { secrets, subscriptions } = this.#parts;
    return [...(secrets.has('webhook') ? [WEBHOOK] : []), ...subscriptions.listEndpoints()];
  }

  /** The channels that refused their last alert. */
  listRefused() {
    const refused = this.#parts.refusals.read();
    return this.list().flatMap((channel) =>
      refused[channel] ? { channel: describeChannel(channel), ...refused[channel] } : [],
    );
  }

  /** Tries once. Failure is a value. */
  send(channel: string, notice: Notice, signal: AbortSignal): Promise<SendResult> {
    return withDeadline(limits.alertSeconds * 1000, signal, async (scope) => {
      try {
        const post = await this.#write(channel, notice);
        if (!post) return { problem: 'it is no longer set up', isFinal: true };
        const { url, ...request } = post;
        // A redirect would lead to a place that nobody chose.
        const response = await fetch(url, {
          ...request,
          method: 'POST',
          redirect: 'manual',
          signal: scope,
        });
        const { ok, status } = response;
        const isGone = channel !== WEBHOOK && (status === 404 || status === 410);
        const refusal = isRefusal(status) && !isGone ? await explainRefusal(response, post) : null;
        void response.body?.cancel().catch(() => {});
        if (isGone) this.#parts.subscriptions.remove(channel);
        if (ok || refusal) this.#note(channel, refusal);
        return { problem: ok ? null : (refusal ?? `HTTP ${status}`), isFinal: isRefusal(status) };
      } catch (error) {
        if (error instanceof ClankieError) return { problem: error.message };
        return { problem: scope.aborted ? 'no answer' : (codeOf((error as Error).cause) ?? 'the request failed') };
      }
    });
  }

  #note(channel: string, problem: string | null): void {
    try {
      this.#parts.refusals.note(channel, problem, this.list());
    } catch {
      // On a full disk, an alert that has been sent must still count as sent.
    }
  }

  async #write(channel: string, notice: Notice): Promise<AlertRequest | undefined> {
    const { settings, secrets, subscriptions } = this.#parts;
    const publicUrl = settings['service.publicUrl'];
    if (channel === WEBHOOK) {
      const webhook = secrets.read('webhook');
      return webhook && buildWebhookRequest(notice, webhook, publicUrl);
    }
    const subscription = isPushService(channel, settings['alerts.pushHosts']) && subscriptions.find(channel);
    return subscription ? buildPushRequest(notice, subscription, { secrets, publicUrl }) : undefined;
  }
}

/** A channel in words that are safe to show and to log. */
export const describeChannel = (channel: string): string =>
  channel === WEBHOOK ? WEBHOOK : `push (${new URL(channel).host})`;
