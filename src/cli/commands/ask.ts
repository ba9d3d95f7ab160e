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

      const view = createReplyView(out);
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
function createReplyView(out: Printer) {
  const seen = new Set<number>();
  let printed = '';
  let notice: string | undefined;

  function show(event: FeedEvent): void {
    flushNotice(turnsIn(event));
    if (event.type === 'snapshot') {
      for (const message of event.messages) showMessage(message);
      flushNotice(event.turns);
      if (event.progress) printNew(event.progress.partial);
    }
    if (event.type === 'message') showMessage(event.message);
    if (event.type === 'delta') printNew(printed + event.text);
  }

  function endLine(): void {
    if (printed && !out.isJson) process.stdout.write('\n');
    printed = '';
  }

  function showMessage({ id, role, text, tool }: Message): void {
    if (seen.has(id)) return;
    seen.add(id);
    flushNotice([]);
    if (role === 'captain') printNew(text);
    endLine();
    if (tool) out.note(`· ${describeToolCall(tool)}`);
    if (role === 'notice') notice = text;
  }

  // A notice that repeats the turn's error is skipped, since the error is printed anyway.
  function flushNotice(turns: Turn[]): void {
    if (notice && !turns.some(({ error }) => error?.message === notice)) out.note(notice);
    notice = undefined;
  }

  function printNew(text: string): void {
    if (!out.isJson) process.stdout.write(escapeControls(text.slice(printed.length)));
    printed = text;
  }

  return { show, endLine };
}
