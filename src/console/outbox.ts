import { randomUUID } from 'node:crypto';
import { readSeat } from '../client/client.ts';
import { codeOf } from '../core/errors.ts';
import { sleep } from '../core/waiting.ts';
import { isTransient, type ServiceConnection } from './connection.ts';

export type MessageDraft = { conversation: string; text: string; steer: boolean };
/** `mayHaveArrived` says that a try began and was not answered. */
export type UnsentMessage = { draft: MessageDraft; key: string; mayHaveArrived: boolean };

type Listeners = { changed(): void; refused(draft: MessageDraft, error: unknown): void };

const RETRY_MS = 200;

/** Sends messages in order. Each keeps its key until the service answers, so a restart neither loses nor doubles it. */
export class ConsoleOutbox {
  readonly waiting: UnsentMessage[] = [];
  /** Resolves when all that has been added so far is sent or refused. */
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
    const letter = { draft, key: randomUUID(), mayHaveArrived: false };
    this.waiting.push(letter);
    this.emptied = this.emptied.then(() => this.#deliver(letter));
    this.#on.changed();
  }

  async #deliver(letter: UnsentMessage): Promise<void> {
    const { draft, key } = letter;
    const signal = this.#signal;
    for (;;) {
      await this.#connection.untilUp(signal);
      if (signal.aborted) return;
      const wasUncertain = letter.mayHaveArrived;
      letter.mayHaveArrived = true;
      try {
        await this.#connection.client.call('turn.start', { ...draft, seat: readSeat() }, { key, signal });
        break;
      } catch (error) {
        if (signal.aborted) return;
        if (codeOf(error) === 'service_not_running') letter.mayHaveArrived = wasUncertain;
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
