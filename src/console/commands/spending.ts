import { doneNote } from '../view/notes.ts';
import { usageReport } from '../view/service-reports.ts';
import type { SlashCommand } from './command.ts';

export const spendingCommands: SlashCommand[] = [
  {
    name: 'usage',
    summary: 'Show the tokens and the cost',
    run: async ({ client, chat }) => chat.note(usageReport(await client.call('usage', {}))),
  },
  ...(['pause', 'unpause'] as const).map(
    (name): SlashCommand => ({
      name,
      summary: name === 'pause' ? 'Hold queued tasks and wakes' : 'Let them go again',
      async run({ client, chat }) {
        const { paused } = await client.call(name, {});
        chat.note(doneNote(paused ? 'Queued tasks and wakes wait for /unpause.' : 'Queued tasks and wakes go again.'));
      },
    }),
  ),
];
