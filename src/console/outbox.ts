import { randomUUID } from 'node:crypto';
import { readSeat } from '../client/client.ts';
import { codeOf } from '../core/errors.ts';
import { sleep } from '../core/waiting.ts';
import { isTransient, type ServiceConnection } from './connection.ts';

export type MessageDraft = { conversation: string; text: string; steer: boolean };
/** `mayHaveArrived` is set when an attempt began and got no answer. */
export type UnsentMessage = { draft: MessageDraft; key: string; mayHaveArrived: boolean };

type Listeners = { changed(): void; refused(draft: MessageDraft, error: unknown): void };

const RETRY_MS = 200;

/** Sends messages in order. Each keeps its key until the service answers, so a restart neither loses nor doubles it. */
export class ConsoleOutbox {
  readonly waiting: UnsentMessage[] = [];
  /** Resolves when every message added so far is sent or refused. */
  emptied = Promise.resolve();
  readonly #connection: Pick<ServiceConnection, 'client' | 'untilUp'>;
  readonly #signal: AbortSignal;
  readonly #on: Listeners;

  constructor(connection: Pick<ServiceConnection, 'client' | 'untilUp'>, signal: AbortSignal, on: Listeners) {
    this.#connection = connection;
    this.#signal = signal;
    this.#on = on;
  }

  add(draft: MessageDraft): void {
    const message = { draft, key: randomUUID(), mayHaveArrived: false };
    this.waiting.push(message);
    this.emptied = this.emptied.then(() => this.#deliver(message));
    this.#on.changed();
  }

  async #deliver(message: UnsentMessage): Promise<void> {
    const { draft, key } = message;
    const signal = this.#signal;
    for (;;) {
      await this.#connection.untilUp(signal);
      if (signal.aborted) return;
      const wasUncertain = message.mayHaveArrived;
      message.mayHaveArrived = true;
      try {
        await this.#connection.client.call('turn.start', { ...draft, seat: readSeat() }, { key, signal });
        break;
      } catch (error) {
        if (signal.aborted) return;
        if (codeOf(error) === 'service_not_running') message.mayHaveArrived = wasUncertain;
        if (!isTransient(error)) {
          this.#on.refused(draft, error);
          break;
        }
      }
      await sleep(RETRY_MS, signal);
    }
    this.waiting.shift();
    this.#on.changed();
  }
}
