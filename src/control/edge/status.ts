import { toClankieError } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import { callEdge } from '../../integrations/edge/client.ts';
import { type LinkStatus, readLinkStatus } from '../../integrations/link/state.ts';
import { Secrets } from '../../settings/secrets.ts';

export const LINK_STATES: Record<LinkStatus['state'], { meaning: string; fix: string | null }> = {
  connected: { meaning: 'The link is connected.', fix: null },
  connecting: { meaning: 'The link is connecting.', fix: 'Ask again in a moment.' },
  unreachable: { meaning: 'The link cannot reach the Edge, and keeps trying.', fix: 'Check the network and the Edge.' },
  stopped: { meaning: 'The link is not running.', fix: 'Run `clankie edge link start`.' },
  unknown: {
    meaning: 'The Edge does not know this device.',
    fix: 'Run `clankie edge leave`, then `clankie edge enrol`.',
  },
  revoked: { meaning: 'This device was revoked.', fix: 'Run `clankie edge enrol`, or `clankie edge leave`.' },
  replaced: {
    meaning: "A newer link has this device's secret, so this one stopped.",
    fix: 'If this home was copied, remove secrets/edge-device.json from the copy. Then run `clankie edge link start`.',
  },
};

/** This home's Edge and its enrolment as a device, each null if absent. Needs no service. */
export async function readEdgeStatus(places: Places) {
  const secrets = new Secrets(places);
  const [owner, device] = [secrets.read('edge-owner'), secrets.read('edge-device')];
  const edge = owner && {
    url: owner.url,
    mcp_url: `${owner.url}/mcp`,
    host: owner.host,
    ...(await callEdge(owner, 'status', {}).then(
      (status) => ({ reachable: true as const, reason: null, ...status }),
      (error) => ({ reachable: false as const, reason: toClankieError(error).toJSON() }),
    )),
  };
  const enrolled = device && {
    device_id: device.device_id,
    url: device.url,
    linear_url: `${device.url}/hooks/linear/${device.device_id}`,
    link: readLinkStatus(places),
  };
  return { edge: edge ?? null, device: enrolled ?? null };
}

export type EdgeStatus = Awaited<ReturnType<typeof readEdgeStatus>>;
