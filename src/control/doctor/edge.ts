import { build } from '../../core/build.ts';
import type { Places } from '../../core/places.ts';
import { plural } from '../../core/text.ts';
import { readLinkStatus } from '../../integrations/link/state.ts';
import { Secrets } from '../../settings/secrets.ts';
import { LINK_STATES, readEdgeStatus } from '../edge/status.ts';
import { type DoctorFinding, fail, ok, warn } from './finding.ts';

export function edgeChecks(places: Places): Record<string, () => DoctorFinding | Promise<DoctorFinding>> {
  const secrets = new Secrets(places);
  return {
    ...(secrets.has('edge-owner') && { edge: () => checkEdge(places) }),
    ...(secrets.has('edge-device') && { link: () => checkLink(places, secrets) }),
  };
}

async function checkEdge(places: Places): Promise<DoctorFinding> {
  const { edge } = await readEdgeStatus(places);
  if (!edge) return ok('None.');
  if (!edge.reachable) return fail(edge.reason.message, edge.reason.hint);
  if (edge.version === build.version) {
    return ok(`${edge.mcp_url}, with ${plural(edge.devices, 'device')} and ${plural(edge.connectors, 'connector')}.`);
  }
  const command = edge.host === 'workerd' ? 'serve' : 'deploy';
  return warn(`It runs ${edge.version}, and ${build.version} is installed.`, `Run \`clankie edge ${command}\` again.`);
}

function checkLink(places: Places, secrets: Secrets): DoctorFinding {
  const url = secrets.read('edge-device')?.url;
  const { state } = readLinkStatus(places);
  const { meaning, fix } = LINK_STATES[state];
  if (!fix) return ok(`Connected to ${url}.`);
  return (state === 'connecting' || state === 'stopped' ? warn : fail)(meaning, fix);
}
