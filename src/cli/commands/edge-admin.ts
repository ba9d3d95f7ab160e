import { GRANTS } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Places } from '../../core/places.ts';
import { escapeControls, oneLine } from '../../core/text.ts';
import type { EdgeCall, EdgeInput } from '../../integrations/edge/api.ts';
import { askEdge, requireOwner } from '../../integrations/edge/client.ts';
import { defineCommands } from '../command.ts';
import { showRows } from '../output.ts';
import { openSecrets } from '../secret-input.ts';
import { parseGrants } from './clients.ts';

const ask = <N extends EdgeCall>(places: Places, name: N, input: EdgeInput<N>) =>
  askEdge(openSecrets(places), name, input);

/** These call the Edge directly, so that a revocation never depends on the service. */
export const edgeAdminCommands = defineCommands({
  'edge invite': {
    summary: 'Make a code that enrols one other computer.',
    async run({ places, out }) {
      const { url } = requireOwner(openSecrets(places));
      const invitation = await ask(places, 'device.invite', {});
      const next = `Within ${limits.edgeCodeMinutes} minutes, run \`clankie edge enrol ${url}\` there, and give it this code:`;
      out.advise(next);
      out.result({ url, ...invitation }, () => escapeControls(invitation.code));
    },
  },
  'edge devices [--offset N]': {
    summary: 'List the devices, and whether each is online.',
    async run({ number, places, out }) {
      // One page only: listing a device wakes its object, and thousands awake at once would swamp workerd.
      const offset = number('offset') ?? 0;
      const page = await ask(places, 'device.list', { offset });
      const rows = page.devices.map(({ name, is_default, device_id, connection, last_seen_at }) =>
        clean([is_default ? `${name} (default)` : name, device_id, connection, last_seen_at ?? 'never']),
      );
      const none = offset > 0 ? 'There are no more.' : 'None. Run `clankie edge enrol`.';
      out.result(page, () => showRows(['NAME', 'ID', 'LINK', 'LAST SEEN'], rows, none));
      if (page.next_offset !== null) out.note(`For more, add --offset ${page.next_offset}.`);
    },
  },
  'edge rename DEVICE NAME': {
    summary: 'Rename a device. Its id and its references stay.',
    async run({ words: [device, name], places, out }) {
      const renamed = await ask(places, 'device.rename', { device, name });
      out.result(renamed, () => escapeControls(`${renamed.device_id} is now "${renamed.name}".`));
    },
  },
  'edge default [DEVICE] [--none]': {
    summary: 'Choose the device for calls that name none.',
    async run({ words: [device], flag, places, out }) {
      if (flag('none') === (device !== undefined)) throw new ClankieError('usage', 'Give a device, or --none.');
      const result = await ask(places, 'device.default', { device: device ?? null });
      out.result(result, () =>
        result.device ? escapeControls(`"${result.device.name}" is the default.`) : 'There is no default.',
      );
    },
  },
  'edge revoke DEVICE': {
    summary: "End a device's secret for good, and cut its link.",
    async run({ words: [device], places, out }) {
      const revoked = await ask(places, 'device.revoke', { device });
      if (revoked.is_default)
        out.note('It was the default. Calls that name no device fail until you run `clankie edge default`.');
      out.result(revoked, () => escapeControls(`Revoked "${revoked.name}".`));
    },
  },
  'edge approve CODE [--grants LIST] [--name NAME]': {
    summary: `Let in the connector whose consent page shows CODE. LIST is some of ${GRANTS.join()}, and read by default.`,
    async run({ words: [code], option, places, out }) {
      const grants = parseGrants(option('grants'));
      const added = await ask(places, 'request.approve', { code, grants, name: option('name') });
      out.result(added, () =>
        escapeControls(`"${added.name}", at ${added.redirect_host}, has the grants ${added.grants.join(', ')}.`),
      );
    },
  },
  'edge deny CODE': {
    summary: 'Refuse the connector whose consent page shows CODE.',
    async run({ words: [code], places, out }) {
      const denied = await ask(places, 'request.deny', { code });
      out.result(denied, () => escapeControls(`Denied "${denied.client_name}", at ${denied.redirect_host}.`));
    },
  },
  'edge connectors': {
    summary: 'List the connectors and their grants.',
    async run({ places, out }) {
      const list = await ask(places, 'connector.list', {});
      const rows = list.connectors.map(({ name, redirect_host, grants, last_used_at }) =>
        clean([name, redirect_host, grants.join(), last_used_at ?? 'never']),
      );
      const none = 'None. Give one the address in `clankie edge status`.';
      out.result(list, () => showRows(['NAME', 'HOST', 'GRANTS', 'LAST USED'], rows, none));
    },
  },
  'edge disconnect CONNECTOR': {
    summary: "End a connector's tokens, and cut its calls.",
    async run({ words: [connector], places, out }) {
      const revoked = await ask(places, 'connector.revoke', { connector });
      out.result(revoked, () => escapeControls(`Disconnected "${revoked.name}".`));
    },
  },
});

const clean = (cells: string[]) => cells.map((cell) => oneLine(cell));
