import { readSeat } from '../../client/client.ts';
import { describeToolCall } from '../../client/describe.ts';
import { watchAcrossRestarts } from '../../client/restarts.ts';
import type { FeedEvent, Message, Turn } from '../../client/types.ts';
import { ClankieError, codeOf } from '../../core/errors.ts';
import { escapeControls } from '../../core/text.ts';
import type { Command } from '../command.ts';
import { readFolder, readText } from '../input.ts';
import type { Printer } from '../output.ts';

export const askCommand: Command = {
  name: 'ask',
  usage: 'TEXT...|- [--conversation NAME] [--workspace DIR] [--key K] [--steer]',
  summary: 'Say something to the captain and print the reply. --steer joins a turn that is running.',
  async run(invocation) {
    const { words, option, flag, client, out } = invocation;
    const workspace = readFolder(invocation, 'workspace');
    const input = {
      text: await readText(words),
      conversation: option('conversation'),
      workspace,
      steer: flag('steer'),
      seat: readSeat(),
    };
    let { turn, replayed } = await client.call('turn.start', input, { key: option('key') });
    const { id, conversation } = turn;
    // The first Ctrl+C stops the turn, and a second one this command.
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
};

const turnsIn = (event: FeedEvent): Turn[] =>
  event.type === 'snapshot' ? event.turns : event.type === 'turn' ? [event.turn] : [];

/** Prints what the captain says as it comes, each part once, and what it does as progress. */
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
      if (event.progress) this.#catchUp(event.progress.partial);
    }
    if (event.type === 'message') this.#showMessage(event.message);
    if (event.type === 'delta') this.#catchUp(this.#printed + event.text);
  }

  endLine(): void {
    if (this.#printed && !this.#out.isJson) process.stdout.write('\n');
    this.#printed = '';
  }

  #showMessage({ id, role, text, tool }: Message): void {
    if (this.#seen.has(id)) return;
    this.#seen.add(id);
    this.#flushNotice([]);
    if (role === 'captain') this.#catchUp(text);
    this.endLine();
    if (tool) this.#out.note(`· ${describeToolCall(tool)}`);
    if (role === 'notice') this.#notice = text;
  }

  // A turn's last notice is its failure, which is printed as that.
  #flushNotice(turns: Turn[]): void {
    if (this.#notice && !turns.some(({ error }) => error?.message === this.#notice)) this.#out.note(this.#notice);
    this.#notice = undefined;
  }

  #catchUp(text: string): void {
    if (!this.#out.isJson) process.stdout.write(escapeControls(text.slice(this.#printed.length)));
    this.#printed = text;
  }
}
