import type { FeedEvent, Message } from '../client/types.ts';
import { ClankieError, toClankieError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { Topic } from '../core/topic.ts';
import type { ServiceConnection } from './connection.ts';
import { ConsoleOutbox } from './outbox.ts';
import { TRANSCRIPT_LIMITS, Transcript } from './transcript.ts';
import type { Drawing } from './view/lines.ts';
import { doneNote, failureNote, infoNote, warningNote } from './view/notes.ts';

const MOST_EXPLAINED = 10;

/** The console's current conversation: its transcript and its outbox. */
export class ConsoleChat {
  readonly changed = new Topic();
  /** The owner's earlier messages in a conversation that was just opened, oldest first. */
  readonly historyLoaded = new Topic<string[]>();
  /** The text of a message that was not accepted. */
  readonly inputRejected = new Topic<string>();
  readonly outbox: ConsoleOutbox;
  name = '';
  transcript = new Transcript();
  readonly #connection: ServiceConnection;
  readonly #signal: AbortSignal;
  #watching = new AbortController();

  constructor(connection: ServiceConnection, signal: AbortSignal) {
    this.#connection = connection;
    this.#signal = signal;
    this.outbox = new ConsoleOutbox(connection, signal, {
      changed: () => this.changed.publish(),
      refused: ({ text }, error) => this.rejectInput(text, error),
    });
    signal.addEventListener('abort', () => this.#watching.abort());
  }

  open(conversation: string): void {
    if (this.#signal.aborted) return;
    this.#watching.abort();
    this.#watching = new AbortController();
    this.name = conversation;
    this.transcript = new Transcript();
    let isFirst = true;
    const onEvent = (event: FeedEvent) => {
      this.transcript.apply(event);
      if (event.type === 'snapshot') {
        const sent = event.messages.flatMap(({ role, text }) => (role === 'owner' ? text : []));
        if (isFirst) this.historyLoaded.publish(sent);
        isFirst = false;
        void this.#fetchFailures(event.messages);
      }
      this.changed.publish();
    };
    this.#connection
      .watch('conversation.watch', { conversation, limit: TRANSCRIPT_LIMITS.entries }, this.#watching.signal, onEvent)
      .catch(this.fail);
    this.changed.publish();
  }

  send(text: string, { steer }: { steer: boolean }): void {
    // Checked here too, so that the text comes back at once even while the service is down.
    if (text.length > limits.messageCharacters) {
      const message = `A message holds at most ${limits.messageCharacters} characters.`;
      const hint = 'Put it in a file, and name the file.';
      this.rejectInput(text, new ClankieError('limit_exceeded', message, { hint }));
    } else this.outbox.add({ conversation: this.name, text, steer });
  }

  async interrupt(): Promise<void> {
    const { name: conversation, outbox, transcript } = this;
    const { running } = transcript;
    if (this.#connection.state !== 'up' || (transcript.turns.size === 0 && outbox.waiting.length === 0)) return;
    // Esc can come before the feed reports the turn that Enter began.
    if (!running) await outbox.emptied;
    await this.#connection.client.call('turn.interrupt', { conversation, id: running?.id });
  }

  readonly note = (note: Drawing): void => {
    this.transcript.addNote(note);
    this.changed.publish();
  };

  readonly info = (text: string): void => this.note(infoNote(text));
  readonly done = (text: string): void => this.note(doneNote(text));
  readonly warn = (text: string): void => this.note(warningNote(text));
  readonly fail = (error: unknown): void => this.note(failureNote(toClankieError(error)));

  /** Shows the error, and puts the text back in the message box. */
  rejectInput(text: string, error: unknown): void {
    this.fail(error);
    this.inputRejected.publish(text);
  }

  // A snapshot omits ended turns, so the hints of their errors are fetched.
  async #fetchFailures(messages: Message[]): Promise<void> {
    const { transcript } = this;
    const ids = new Set(messages.flatMap(({ role, turn_id }) => (role === 'notice' ? turn_id : [])));
    for (const id of [...ids].reverse().slice(0, MOST_EXPLAINED)) {
      const turn = await this.#connection.client.call('turn.show', { id }).catch(() => undefined);
      if (turn) transcript.attachFailure(turn);
      this.changed.publish();
    }
  }
}
