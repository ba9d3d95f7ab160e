import { enrol, leave, notEnrolled } from '../../control/edge/enrolment.ts';
import { awaitLink, startLink, stopLink } from '../../control/edge/link.ts';
import { type EdgeStatus, LINK_STATES, readEdgeStatus } from '../../control/edge/status.ts';
import { GRANTS } from '../../core/callers.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Places } from '../../core/places.ts';
import { escapeControls, oneLine, plural } from '../../core/text.ts';
import type { EdgeCall, EdgeInput } from '../../integrations/edge/api.ts';
import { askEdge, callEdge, parseEdgeUrl, requireOwner } from '../../integrations/edge/client.ts';
import { type LinkStatus, readLinkStatus } from '../../integrations/link/state.ts';
import { defineCommands } from '../command.ts';
import { showLines, showRows } from '../output.ts';
import { openSecrets, readSecrets } from '../questions.ts';
import { parseGrants } from './clients.ts';

/** Hosting an Edge, and enrolling this computer at one. None of these needs the service. */
export const edgeCommands = defineCommands({
  'edge deploy [--name NAME] [--domain HOST] [--dry-run]': {
    summary: 'Send the Edge to your Cloudflare account. It installs wrangler the first time.',
    async run({ option, flag, places, out }) {
      const { deployEdge } = await import('../../control/edge/deploy.ts');
      const options = { name: option('name'), domain: option('domain'), isDryRun: flag('dry-run'), note: out.note };
      const result = await deployEdge(places, openSecrets(places), options);
      out.result(result, () => (result.url ? showAddress(result.url) : 'wrangler accepts it. Nothing was sent.'));
    },
  },
  'edge serve [--port N] [--url URL]': {
    summary: 'Run the Edge here, in the foreground. URL is its public address. It installs workerd the first time.',
    async run({ option, number, places, out }) {
      const { serveEdge } = await import('../../control/edge/serve.ts');
      const stop = new AbortController();
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stop.abort());
      const options = { port: number('port'), url: option('url'), note: out.note, signal: stop.signal };
      await serveEdge(places, openSecrets(places), options, ({ url, port }) =>
        out.result({ running: true, pid: process.pid, port, url, mcp_url: `${url}/mcp` }, () => showAddress(url)),
      );
    },
  },
  'edge status': {
    summary: "Show the Edge's address, and the state of this computer's link.",
    async run({ places, out }) {
      out.result(await readEdgeStatus(places), showEdgeStatus);
    },
  },
  'edge enrol [URL] [--name NAME]': {
    summary: 'Make this computer a device, and start its link. With URL, it asks for the code from `edge invite`.',
    async run({ words: [address], option, places, out }) {
      const secrets = openSecrets(places);
      async function invite() {
        if (address) return { url: parseEdgeUrl(address), code: (await readSecrets('The code'))[0] };
        if (!secrets.has('edge-owner')) {
          throw new ClankieError('edge_missing', 'This computer owns no Edge, so it needs the address of one.', {
            hint: 'Run `clankie edge invite` on the computer that does. It prints the command for this one.',
          });
        }
        const owner = requireOwner(secrets);
        return { url: owner.url, code: (await callEdge(owner, 'device.invite', {})).code };
      }
      const device = await enrol(places, secrets, invite, option('name'));
      const text = `Enrolled as "${device.name}", ${device.device_id}. ${showLink(device.link)}`;
      out.result(device, () => escapeControls(text));
    },
  },
  'edge leave': {
    summary: 'Revoke this computer, stop its link and forget its secret.',
    async run({ places, out }) {
      const left = await leave(places, openSecrets(places));
      if (left.problem) out.note(`${left.problem} Its owner can still run \`clankie edge revoke\`.`);
      out.result(left, () => 'This computer is no longer a device.');
    },
  },
  'edge link start|stop|restart|run': {
    summary: 'Start or stop the link alone. `run` stays in the foreground.',
    async run({ words: [action], places, out }) {
      const secrets = openSecrets(places);
      if (action === 'run') {
        const reason = await (await import('../../integrations/link/main.ts')).runLink(places);
        out.result({ running: false, reason }, () => reason);
        // A pending call must not keep the process alive.
        return process.stdout.write('', () => process.exit(0));
      }
      if (!['start', 'stop', 'restart'].includes(action))
        throw new ClankieError('usage', 'Say start, stop, restart or run.');
      if (!secrets.has('edge-device')) throw notEnrolled();
      if (action !== 'start') await stopLink(places);
      if (action !== 'stop') await startLink(places);
      const link = action === 'stop' ? readLinkStatus(places) : await awaitLink(places);
      out.result(link, () => (action === 'stop' ? 'The link is stopped.' : showLink(link)));
      return action === 'stop' || link.running ? 0 : 1;
    },
  },

  // The commands below call the Edge directly, so that a revocation never depends on the service.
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
      const text = result.device ? `"${result.device.name}" is the default.` : 'There is no default.';
      out.result(result, () => escapeControls(text));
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
      const text = `"${added.name}", at ${added.redirect_host}, has the grants ${added.grants.join(', ')}.`;
      out.result(added, () => escapeControls(text));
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

const showAddress = (url: string) =>
  url.startsWith('https:')
    ? `Give a connector ${url}/mcp.`
    : `Only this computer can reach ${url}/mcp. For others, put an HTTPS proxy in front, and give its address with --url.`;

const showLink = ({ state }: LinkStatus) => Object.values(LINK_STATES[state]).filter(Boolean).join(' ');

function showEdgeStatus({ edge, device }: EdgeStatus): string {
  if (!edge && !device) return 'There is no Edge. Run `clankie edge deploy`, `edge serve` or `edge enrol URL`.';
  const counts = edge?.reachable && [
    `version ${edge.version}`,
    plural(edge.devices, 'device'),
    plural(edge.connectors, 'connector'),
    `${plural(edge.waiting_requests, 'request')} waiting`,
  ];
  return showLines(
    edge && `edge    ${edge.mcp_url}, on ${edge.host}`,
    edge && `        ${counts ? counts.join(', ') : `${edge.reason?.message} ${edge.reason?.hint}`}`,
    device ? `device  ${device.device_id}, at ${device.url}` : 'device  Not enrolled. Run `clankie edge enrol`.',
    device && `        ${showLink(device.link)}`,
    device && `linear  ${device.linear_url}`,
  );
}

const ask = <N extends EdgeCall>(places: Places, name: N, input: EdgeInput<N>) =>
  askEdge(openSecrets(places), name, input);

const clean = (cells: string[]) => cells.map((cell) => oneLine(cell));
