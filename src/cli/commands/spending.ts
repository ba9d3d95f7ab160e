import { describeBudget, tabulateUsage } from '../../client/describe-usage.ts';
import type { Output } from '../../client/types.ts';
import { defineCommands } from '../command.ts';
import { headedTable } from '../output.ts';

export const spendingCommands = defineCommands({
  'usage [--days N]': {
    summary: "Show the captain's tokens and cost by day, by wake and by task, beside the agents' own.",
    async run({ number, client, out }) {
      out.result(await client.call('usage', { days: number('days') }), showUsage);
    },
  },
  pause: {
    summary: 'Hold queued tasks and wakes. What is running goes on.',
    run: async ({ client, out }) =>
      out.result(await client.call('pause', {}), () => 'Paused. Queued tasks and wakes wait for `clankie unpause`.'),
  },
  unpause: {
    summary: 'Let queued tasks and wakes go again.',
    run: async ({ client, out }) =>
      out.result(await client.call('unpause', {}), () => 'Queued tasks and wakes go again.'),
  },
});

function showUsage(usage: Output<'usage'>): string {
  const tables = tabulateUsage(usage).map(({ rows, more }) =>
    more > 0 ? `${headedTable(rows)}\nand ${more} more, with --json` : headedTable(rows),
  );
  return [...tables, describeBudget(usage)].join('\n\n');
}
