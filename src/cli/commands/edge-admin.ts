import { GRANTS } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Places } from '../../core/places.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import type { EdgeCall, EdgeInput } from '../../integrations/edge/api.ts';
import { askEdge, requireOwner } from '../../integrations/edge/client.ts';
import { type Command, parseWholeNumber } from '../command.ts';
import { headedTable } from '../output.ts';
import { openSecrets } from '../secret-input.ts';
import { parseGrants } from './clients.ts';

const ask = <N extends EdgeCall>(places: Places, name: N, input: EdgeInput<N>) =>
  askEdge(openSecrets(places), name, input);

/** The owner's commands. They go straight to the Edge, so that a revocation never waits for a service. */
export const edgeAdminCommands: Command[] = [
  {
    name: 'edge invite',
    usage: '',
    summary: 'Make a code that enrols one other computer.',
    async run({ places, out }) {
      const { url } = requireOwner(openSecrets(places));
      const invitation = await ask(places, 'device.invite', {});
      const next = `Within ${limits.edgeCodeMinutes} minutes, run \`clankie edge enrol ${url}\` there, and give it this code:`;
      if (!out.isJson) out.note(next);
      out.result({ url, ...invitation }, () => escapeControls(invitation.code));
    },
  },
  {
    name: 'edge devices',
    usage: '[--offset N]',
    summary: 'List the devices, and whether each is online.',
    async run({ option, places, out }) {
      // One page only: listing a device wakes its object, and thousands awake at once would swamp workerd.
      const offset = parseWholeNumber('offset', option('offset')) ?? 0;
      const page = await ask(places, 'device.list', { offset });
      const rows = page.devices.map(({ name, is_default, device_id, connection, last_seen_at }) => [
        is_default ? `${name} (default)` : name,
        ...[device_id, connection, last_seen_at ?? 'never'],
      ]);
      out.result(page, () =>
        offset > 0 && rows.length === 0
          ? 'There are no more.'
          : showRows(['NAME', 'ID', 'LINK', 'LAST SEEN'], rows, 'Run `clankie edge enrol`.'),
      );
      if (page.next_offset !== null) out.note(`For more, add --offset ${page.next_offset}.`);
    },
  },
  {
    name: 'edge rename',
    usage: 'DEVICE NAME',
    summary: 'Rename a device. Its id and its references stay.',
    async run({ words: [device = '', name = ''], places, out }) {
      const renamed = await ask(places, 'device.rename', { device, name });
      out.result(renamed, () => escapeControls(`${renamed.device_id} is now "${renamed.name}".`));
    },
  },
  {
    name: 'edge default',
    usage: '[DEVICE] [--none]',
    summary: 'Choose the device for calls that name none.',
    async run({ words: [device], flag, places, out }) {
      if (flag('none') === (device !== undefined)) throw new ClankieError('usage', 'Give a device, or --none.');
      const result = await ask(places, 'device.default', { device: device ?? null });
      out.result(result, () =>
        result.device ? escapeControls(`"${result.device.name}" is the default.`) : 'There is no default.',
      );
    },
  },
  {
    name: 'edge revoke',
    usage: 'DEVICE',
    summary: "End a device's secret for good, and cut its link.",
    async run({ words: [device = ''], places, out }) {
      const revoked = await ask(places, 'device.revoke', { device });
      if (revoked.is_default)
        out.note('It was the default. Calls that name no device fail until you run `clankie edge default`.');
      out.result(revoked, () => escapeControls(`Revoked "${revoked.name}".`));
    },
  },
  {
    name: 'edge approve',
    usage: 'CODE [--grants LIST] [--name NAME]',
    summary: `Let in the connector whose consent page shows CODE. LIST is some of ${GRANTS.join()}, and read by default.`,
    async run({ words: [code = ''], option, places, out }) {
      const added = await ask(places, 'request.approve', {
        code,
        grants: parseGrants(option('grants')),
        name: option('name'),
      });
      out.result(added, () =>
        escapeControls(`"${added.name}", at ${added.redirect_host}, has the grants ${added.grants.join(', ')}.`),
      );
    },
  },
  {
    name: 'edge deny',
    usage: 'CODE',
    summary: 'Refuse the connector whose consent page shows CODE.',
    async run({ words: [code = ''], places, out }) {
      const denied = await ask(places, 'request.deny', { code });
      out.result(denied, () => escapeControls(`Denied "${denied.client_name}", at ${denied.redirect_host}.`));
    },
  },
  {
    name: 'edge connectors',
    usage: '',
    summary: 'List the connectors and their grants.',
    async run({ places, out }) {
      const list = await ask(places, 'connector.list', {});
      const rows = list.connectors.map((each) => [
        each.name,
        each.redirect_host,
        each.grants.join(),
        each.last_used_at ?? 'never',
      ]);
      const none = 'Give one the address in `clankie edge status`.';
      out.result(list, () => showRows(['NAME', 'HOST', 'GRANTS', 'LAST USED'], rows, none));
    },
  },
  {
    name: 'edge disconnect',
    usage: 'CONNECTOR',
    summary: "End a connector's tokens, and cut its calls.",
    async run({ words: [connector = ''], places, out }) {
      const revoked = await ask(places, 'connector.revoke', { connector });
      out.result(revoked, () => escapeControls(`Disconnected "${revoked.name}".`));
    },
  },
];

const showRows = (headings: string[], rows: string[][], otherwise: string) =>
  rows.length > 0
    ? headedTable([headings, ...rows.map((row) => row.map((cell) => oneLine(cell)))])
    : `None. ${otherwise}`;
