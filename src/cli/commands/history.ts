import { describeToolCall } from '../../client/describe.ts';
import { watchAcrossRestarts } from '../../client/restarts.ts';
import type { Message } from '../../client/types.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import { defineCommands } from '../command.ts';
import { paint, showFields, showRows } from '../output.ts';

export const historyCommands = defineCommands({
  conversations: {
    summary: 'List the conversations.',
    async run({ client, out }) {
      const list = await client.call('conversation.list', {});
      const rows = list.conversations.map(({ name, busy, updated_at, workspace }) => [
        name,
        busy ? 'in a turn' : updated_at,
        oneLine(workspace ?? ''),
      ]);
      const none = 'None yet. `clankie ask TEXT` starts one.';
      out.result(list, () => showRows(['NAME', 'LAST USED', 'WORKSPACE'], rows, none));
    },
  },
  'conversations remove NAME': {
    summary: 'Delete a conversation and all that was said in it.',
    async run({ words: [conversation], client, out }) {
      out.result(await client.call('conversation.remove', { conversation }), () => `Removed "${conversation}".`);
    },
  },
  'history [--conversation NAME] [--limit N] [--before ID]': {
    summary: 'Print the end of a conversation, or what came before a message.',
    async run({ option, number, client, out }) {
      const limit = number('limit') ?? 40;
      const before = number('before');
      const page = await client.call('conversation.history', { conversation: option('conversation'), limit, before });
      if (page.has_earlier) out.advise(`For earlier messages, add --before ${page.messages[0]?.id}.`);
      const nothing = before === undefined ? 'Nothing has been said yet.' : 'There is nothing earlier.';
      out.result(page, () => page.messages.map(showMessage).join('\n').trimStart() || nothing);
    },
  },
  'events [--since CURSOR] [-f|--follow]': {
    summary: 'Print the journal: its last 100 events, or all after a cursor.',
    async run({ number, flag, client, out }) {
      let since = number('since');
      for await (const event of watchAcrossRestarts(() => client.watch('events', { since, follow: flag('follow') }))) {
        const { cursor, at, type, ...fields } = event;
        since = cursor;
        out.result(event, () => `${paint('dim', `${cursor} ${at}`)} ${type} ${showFields(fields)}`.trimEnd());
      }
    },
  },
});

function showMessage({ role, text, tool }: Message): string {
  if (role === 'owner') return `\n${paint('bold', `> ${escapeControls(text)}`)}`;
  if (role === 'captain') return escapeControls(text);
  if (role === 'wake') return `\n${paint('cyan', `* Woken: ${escapeControls(text)}`)}`;
  if (role === 'alert') return `\n${paint('yellow', `! ${escapeControls(text)}`)}`;
  return paint('dim', tool ? `· ${describeToolCall(tool)}` : `! ${escapeControls(text)}`);
}
