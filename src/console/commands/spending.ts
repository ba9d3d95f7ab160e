import type { SlashCommand } from '../context.ts';
import { usageReport } from '../view/reports.ts';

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
        chat.done(paused ? 'Queued tasks and wakes wait for /unpause.' : 'Queued tasks and wakes go again.');
      },
    }),
  ),
];
