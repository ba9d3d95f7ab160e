import { backoffDelay } from '../../core/backoff.ts';
import { limits } from '../../core/limits.ts';
import type { Log } from '../../core/log.ts';
import { sleep, withDeadline } from '../../core/waiting.ts';
import { type Channels, describeChannel } from './channels.ts';
import type { AlertOutbox, QueuedAlert } from './outbox.ts';
import type { PagePresence } from './presence.ts';

const BACK_OFF_MS = { first: 2000, longest: 900_000 };
const RETRY_STORE_MS = 5000;
const PARTING_MS = 2000;
// A timer stands still while the computer sleeps, so with something waiting the clock is read this often.
const LOOK_MS = 60_000;
const IDLE_MS = 3_600_000;

type Parts = { outbox: AlertOutbox; channels: Pick<Channels, 'send'>; presence: PagePresence; log: Log };

/** Empties the outbox. Each channel takes one alert at a time, and none waits for another. */
export class Sender {
  readonly #parts: Parts;
  readonly #sending = new Map<string, Promise<void>>();
  readonly #cut = new AbortController();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Resolves once the signal has aborted and nothing is in flight. */
  async run(signal: AbortSignal): Promise<void> {
    const { outbox, log } = this.#parts;
    while (!signal.aborted) {
      let pauseMs = RETRY_STORE_MS;
      try {
        pauseMs = this.#sendDue(signal);
      } catch (error) {
        log.error({ err: error }, 'cannot read the alerts');
      }
      await withDeadline(pauseMs, signal, (scope) => outbox.activity.next(scope));
    }
    // An alert that is cut off may have arrived, and would be sent again after a restart.
    const timer = setTimeout(() => this.#cut.abort(), PARTING_MS);
    await Promise.all(this.#sending.values());
    clearTimeout(timer);
  }

  /** Gives how soon to look again, if nothing happens meanwhile. */
  #sendDue(signal: AbortSignal): number {
    const { outbox, presence } = this.#parts;
    const now = Date.now();
    let pauseMs = IDLE_MS;
    for (const parcel of outbox.listNext()) {
      if (this.#sending.has(parcel.channel)) continue;
      const waitMs = Math.max(parcel.dueAt, presence.heldUntil(now)) - now;
      if (waitMs > 0) pauseMs = Math.min(pauseMs, waitMs, LOOK_MS);
      else this.#sending.set(parcel.channel, this.#send(parcel, signal));
    }
    return pauseMs;
  }

  async #send({ id, channel, notice, tries, createdAt }: QueuedAlert & { createdAt: number }, signal: AbortSignal) {
    const { outbox, channels, log } = this.#parts;
    const { problem, isFinal } = await channels.send(channel, notice, this.#cut.signal);
    const isOver = !problem || isFinal || (tries > 0 && Date.now() - createdAt > limits.alertHours * 3_600_000);
    if (problem && !signal.aborted) {
      const fields = { channel: describeChannel(channel), tag: notice.tag, problem };
      log.warn(fields, isOver ? 'an alert was given up' : 'an alert will be tried again');
    }
    // The channel stays taken until the result is on disk, so that a full disk does not repeat the alert.
    do {
      try {
        if (isOver) outbox.finish(id);
        else outbox.postpone(id, Date.now() + backoffDelay(tries, BACK_OFF_MS));
        break;
      } catch (error) {
        log.error({ err: error }, 'cannot record an alert');
        await sleep(RETRY_STORE_MS, signal);
      }
    } while (!signal.aborted);
    this.#sending.delete(channel);
    outbox.activity.publish();
  }
}
