import type { Client } from '../../client/client.ts';
import { describeTask } from '../../client/describe-task.ts';
import type { Output } from '../../client/types.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { escapeControls, oneLine, plural } from '../../core/text.ts';
import { readSettings } from '../../settings/read.ts';
import { defineCommands } from '../command.ts';
import { headedTable, paint } from '../output.ts';
import { openSecrets, readSecrets } from '../questions.ts';

export const inboxCommands = defineCommands({
  'inbox [--all] [--offset N]': {
    summary: 'List the unread items from Linear, newest first.',
    async run({ flag, number, client, out }) {
      const offset = number('offset') ?? 0;
      const list = await client.call('inbox.list', { all: flag('all'), offset });
      out.result(list, () => showList(list, offset));
    },
  },
  'inbox show ID': {
    summary: 'Print one item.',
    async run({ words: [id], client, out }) {
      if (id === '') throw new ClankieError('usage', 'ID is empty.');
      for (const item of (await client.call('inbox.read', { id })).items) {
        const facts = [`${item.type} ${item.action}`, item.actor, item.at, item.url, item.task_id].filter(Boolean);
        const body = escapeControls(`${facts.join(' · ')}\n\n${item.body}`).trim();
        out.result(item, () => `${paint('bold', escapeControls(item.title))}\n${body}`);
      }
    },
  },
  'inbox ack [ID...] [--all]': {
    summary: 'Mark items as read.',
    async run({ words, flag, client, out }) {
      if (flag('all') === words.length > 0) throw new ClankieError('usage', 'Give the ids of items, or --all.');
      const ids = flag('all') ? await listUnread(client) : words;
      const done = ids.length > 0 ? await client.call('inbox.acknowledge', { ids }) : { acknowledged: [], unread: 0 };
      out.result(done, () => `Acknowledged ${plural(done.acknowledged.length, 'item')}. ${done.unread} unread.`);
    },
  },
  'inbox task ID [--repo DIR] [--agent KIND] [--key K]': {
    summary: 'Turn an item into a task. --repo is this folder by default.',
    async run({ words: [id], option, folder, client, out }) {
      const repo = folder('repo') ?? process.cwd();
      const task = await client.call('inbox.task', { id, repo, agent: option('agent') }, { key: option('key') });
      out.result(task, () => escapeControls(describeTask(task)));
    },
  },
  'inbox setup [--off]': {
    summary: "Turn the inbox on. The webhook's signing secret is asked for or piped in.",
    async run({ flag, places, out }) {
      const secrets = openSecrets(places);
      if (flag('off')) {
        secrets.remove('linear');
        return out.result({ configured: false, url: null }, () => 'The inbox is off. Its items are kept.');
      }
      const publicUrl = readSettings(places.settings)['service.publicUrl'];
      const url = publicUrl ? new URL('/hooks/linear', publicUrl).href : null;
      const [secret] = await readSecrets("The webhook's signing secret");
      secrets.write('linear', { secret });
      const where = url ?? '/hooks/linear at a public HTTPS address of this service.';
      out.result({ configured: true, url }, () => `Saved. Linear's webhook must post to ${where}`);
    },
  },
});

function showList({ configured, unread, items }: Output<'inbox.list'>, offset: number): string {
  if (items.length === 0 && offset > 0) return `There are no more. ${unread} unread.`;
  if (items.length === 0) return configured ? 'Nothing to read.' : 'The inbox is off. Run `clankie inbox setup`.';
  const rows = items.map(({ id, type, action, title, actor, acknowledged_at, task_id }) => [
    id,
    task_id ?? (acknowledged_at ? 'read' : 'unread'),
    oneLine(`${type} ${action}`, 24),
    oneLine(actor ?? '', 20),
    oneLine(title, 80),
  ]);
  const more = items.length === limits.inboxListed ? ` For older ones, add --offset ${offset + items.length}.` : '';
  return `${headedTable([['ID', 'STATE', 'EVENT', 'FROM', 'TITLE'], ...rows])}\n${unread} unread.${more}`;
}

async function listUnread(client: Client): Promise<string[]> {
  const ids: string[] = [];
  for (;;) {
    const { items } = await client.call('inbox.list', { offset: ids.length });
    if (items.length === 0) return [...new Set(ids)];
    ids.push(...items.map(({ id }) => id));
  }
}
