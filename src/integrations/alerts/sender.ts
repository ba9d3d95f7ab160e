import { backoffDelay } from '../../core/backoff.ts';
import { limits } from '../../core/limits.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import type { Uses } from '../shared/context.ts';
import { type Channels, describeChannel } from './channels.ts';
import type { AlertOutbox, QueuedAlert } from './outbox.ts';
import type { PagePresence } from './presence.ts';

const BACKOFF = { first: 2000, longest: 900_000 };
const RETRY_STORE_MS = 5000;
const SHUTDOWN_MS = 2000;
// Timers stop while the computer sleeps, so the clock is polled while an alert waits.
const POLL_MS = 60_000;
const IDLE_MS = 3_600_000;

type Dependencies = Uses<'log' | 'signal'> & { outbox: AlertOutbox; channels: Channels; presence: PagePresence };

/** Empties the outbox until the service stops. Each channel sends one alert at a time, and waits for no other. */
export async function sendAlerts({ outbox, channels, presence, log, signal }: Dependencies): Promise<void> {
  const sending = new Map<string, Promise<void>>();
  const shutdown = new AbortController();

  /** Returns how long to wait before the next call. */
  function sendDue(): number {
    const now = Date.now();
    let pauseMs = IDLE_MS;
    for (const alert of outbox.listNext()) {
      if (sending.has(alert.channel)) continue;
      const waitMs = Math.max(alert.due_at, presence.heldUntil(now)) - now;
      if (waitMs > 0) pauseMs = Math.min(pauseMs, waitMs, POLL_MS);
      else sending.set(alert.channel, send(alert));
    }
    return pauseMs;
  }

  async function send({ id, channel, notice, tries, created_at }: QueuedAlert): Promise<void> {
    const { problem, isFinal } = await channels.send(channel, notice, shutdown.signal);
    const isOver = !problem || isFinal || (tries > 0 && Date.now() - created_at > limits.alertHours * 3_600_000);
    if (problem && !signal.aborted) {
      const fields = { channel: describeChannel(channel), tag: notice.tag, problem };
      log.warn(fields, isOver ? 'an alert was given up' : 'an alert will be tried again');
    }
    // The channel stays busy until the result is stored, so that a full disk does not repeat the alert.
    do {
      try {
        if (isOver) outbox.finish(id);
        else outbox.postpone(id, Date.now() + backoffDelay(tries, BACKOFF));
        break;
      } catch (error) {
        log.error({ err: error }, 'cannot record an alert');
        await sleep(RETRY_STORE_MS, signal);
      }
    } while (!signal.aborted);
    sending.delete(channel);
    outbox.activity.publish();
  }

  while (!signal.aborted) {
    let pauseMs = RETRY_STORE_MS;
    try {
      pauseMs = sendDue();
    } catch (error) {
      log.error({ err: error }, 'cannot read the alerts');
    }
    await withDeadline(pauseMs, signal, (scope) => outbox.activity.next(scope));
  }
  // Let requests finish: one that is aborted may have arrived, and would be sent again after a restart.
  const timer = setTimeout(() => shutdown.abort(), SHUTDOWN_MS);
  await Promise.all(sending.values());
  clearTimeout(timer);
}
