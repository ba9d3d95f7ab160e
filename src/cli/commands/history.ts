import { describeToolCall } from '../../client/describe.ts';
import { watchAcrossRestarts } from '../../client/restarts.ts';
import type { Message } from '../../client/types.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import { type Command, parseWholeNumber } from '../command.ts';
import { headedTable, paint, showFields } from '../output.ts';

export const historyCommands: Command[] = [
  {
    name: 'conversations',
    usage: '',
    summary: 'List the conversations.',
    async run({ client, out }) {
      const list = await client.call('conversation.list', {});
      const rows = list.conversations.map(({ name, busy, updated_at, workspace }) => [
        name,
        busy ? 'in a turn' : updated_at,
        oneLine(workspace ?? ''),
      ]);
      out.result(list, () =>
        rows.length > 0
          ? headedTable([['NAME', 'LAST USED', 'WORKSPACE'], ...rows])
          : 'None yet. `clankie ask TEXT` starts one.',
      );
    },
  },
  {
    name: 'conversations remove',
    usage: 'NAME',
    summary: 'Delete a conversation and all that was said in it.',
    async run({ words: [conversation = ''], client, out }) {
      out.result(await client.call('conversation.remove', { conversation }), () => `Removed "${conversation}".`);
    },
  },
  {
    name: 'history',
    usage: '[--conversation NAME] [--limit N] [--before ID]',
    summary: 'Print the end of a conversation, or what came before a message.',
    async run({ option, client, out }) {
      const limit = parseWholeNumber('limit', option('limit')) ?? 40;
      const before = parseWholeNumber('before', option('before'));
      const page = await client.call('conversation.history', { conversation: option('conversation'), limit, before });
      if (page.has_earlier && !out.isJson) out.note(`For earlier messages, add --before ${page.messages[0]?.id}.`);
      const nothing = before === undefined ? 'Nothing has been said yet.' : 'There is nothing earlier.';
      out.result(page, () => page.messages.map(showMessage).join('\n').trimStart() || nothing);
    },
  },
  {
    name: 'events',
    usage: '[--since CURSOR] [-f|--follow]',
    summary: 'Print the journal: its last 100 events, or all after a cursor.',
    async run({ option, flag, client, out }) {
      let since = parseWholeNumber('since', option('since'));
      for await (const event of watchAcrossRestarts(() => client.watch('events', { since, follow: flag('follow') }))) {
        const { cursor, at, type, ...fields } = event;
        since = cursor;
        out.result(event, () => `${paint('dim', `${cursor} ${at}`)} ${type} ${showFields(fields)}`.trimEnd());
      }
    },
  },
];

function showMessage({ role, text, tool }: Message): string {
  if (role === 'owner') return `\n${paint('bold', `> ${escapeControls(text)}`)}`;
  if (role === 'captain') return escapeControls(text);
  if (role === 'wake') return `\n${paint('cyan', `* Woken: ${escapeControls(text)}`)}`;
  if (role === 'alert') return `\n${paint('yellow', `! ${escapeControls(text)}`)}`;
  return paint('dim', tool ? `· ${describeToolCall(tool)}` : `! ${escapeControls(text)}`);
}
