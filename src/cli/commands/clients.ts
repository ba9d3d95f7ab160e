import { GRANTS, type Grant } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { defineCommands } from '../command.ts';
import { showRows } from '../output.ts';

export const clientCommands = defineCommands({
  clients: {
    summary: 'List the clients that hold a token.',
    async run({ client, out }) {
      const list = await client.call('client.list', {});
      const rows = list.clients.map(({ name, grants, last_used_at }) => [name, grants.join(), last_used_at ?? 'never']);
      out.result(list, () => showRows(['NAME', 'GRANTS', 'LAST USED'], rows, 'None. Run `clankie clients add NAME`.'));
    },
  },
  'clients add NAME [--grants LIST]': {
    summary: `Make a token for /mcp and the API. LIST is some of ${GRANTS.join()}, and read by default.`,
    async run({ words: [name], option, client, out }) {
      const added = await client.call('client.add', { name, grants: parseGrants(option('grants')) });
      out.advise(`"${name}" has the grants ${added.grants.join(', ')}. Its token is shown only now:`);
      out.result(added, () => added.token ?? '');
    },
  },
  'clients revoke NAME': {
    summary: "End a client's token, and cut what it has open.",
    async run({ words: [name], client, out }) {
      out.result(await client.call('client.revoke', { client: name }), ({ name }) => `Revoked "${name}".`);
    },
  },
});

export function parseGrants(list: string | undefined): Grant[] | undefined {
  return list?.split(',').map((word) => {
    const grant = GRANTS.find((each) => each === word.trim());
    if (!grant) throw new ClankieError('usage', `"${word}" is not a grant.`, { hint: `Use some of ${GRANTS.join()}.` });
    return grant;
  });
}
