import { readSeat } from '../../client/client.ts';
import { describeToolCall } from '../../client/describe.ts';
import { watchAcrossRestarts } from '../../client/restarts.ts';
import type { FeedEvent, Message, Turn } from '../../client/types.ts';
import { ClankieError, codeOf } from '../../core/errors.ts';
import { escapeControls } from '../../core/text.ts';
import { defineCommands } from '../command.ts';
import { readText } from '../input.ts';
import type { Printer } from '../output.ts';

export const askCommands = defineCommands({
  'ask TEXT...|- [--conversation NAME] [--workspace DIR] [--key K] [--steer]': {
    summary: 'Say something to the captain and print the reply. --steer joins a turn that is running.',
    async run({ words, option, flag, folder, client, out }) {
      const workspace = folder('workspace');
      const input = {
        text: await readText(words),
        conversation: option('conversation'),
        workspace,
        steer: flag('steer'),
        seat: readSeat(),
      };
      let { turn, replayed } = await client.call('turn.start', input, { key: option('key') });
      const { id, conversation } = turn;
      // The first Ctrl+C interrupts the turn, and the second ends this command.
      process.once('SIGINT', () => client.call('turn.interrupt', { conversation, id }).catch(() => process.exit(1)));

      const view = new ReplyView(out);
      try {
        for await (const event of watchAcrossRestarts(() => client.watch('turn.follow', { id }))) {
          turn = turnsIn(event).find((each) => each.id === id) ?? turn;
          view.show(event);
          if (turn.ended_at) break;
        }
      } catch (error) {
        if (codeOf(error) !== 'service_lost') throw error;
        const hint = 'Your message is kept. Run `clankie start`, then `clankie history`.';
        throw new ClankieError('service_lost', 'The service stopped before the turn had ended.', { hint, turn_id: id });
      } finally {
        view.endLine();
      }
      if (turn.error) throw ClankieError.from({ ...turn.error, conversation, turn_id: id });
      const { reply, usage } = turn;
      out.result({ conversation, turn_id: id, reply, usage, replayed }, () => '');
    },
  },
});

const turnsIn = (event: FeedEvent): Turn[] =>
  event.type === 'snapshot' ? event.turns : event.type === 'turn' ? [event.turn] : [];

/** Streams the captain's reply to stdout, each part once, and its tool calls to stderr. */
class ReplyView {
  readonly #out: Printer;
  readonly #seen = new Set<number>();
  #printed = '';
  #notice: string | undefined;

  constructor(out: Printer) {
    this.#out = out;
  }

  show(event: FeedEvent): void {
    this.#flushNotice(turnsIn(event));
    if (event.type === 'snapshot') {
      for (const message of event.messages) this.#showMessage(message);
      this.#flushNotice(event.turns);
      if (event.progress) this.#printNew(event.progress.partial);
    }
    if (event.type === 'message') this.#showMessage(event.message);
    if (event.type === 'delta') this.#printNew(this.#printed + event.text);
  }

  endLine(): void {
    if (this.#printed && !this.#out.isJson) process.stdout.write('\n');
    this.#printed = '';
  }

  #showMessage({ id, role, text, tool }: Message): void {
    if (this.#seen.has(id)) return;
    this.#seen.add(id);
    this.#flushNotice([]);
    if (role === 'captain') this.#printNew(text);
    this.endLine();
    if (tool) this.#out.note(`· ${describeToolCall(tool)}`);
    if (role === 'notice') this.#notice = text;
  }

  // A notice that repeats the turn's error is skipped, since the error is printed anyway.
  #flushNotice(turns: Turn[]): void {
    if (this.#notice && !turns.some(({ error }) => error?.message === this.#notice)) this.#out.note(this.#notice);
    this.#notice = undefined;
  }

  #printNew(text: string): void {
    if (!this.#out.isJson) process.stdout.write(escapeControls(text.slice(this.#printed.length)));
    this.#printed = text;
  }
}
