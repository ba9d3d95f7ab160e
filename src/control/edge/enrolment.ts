import { rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { ClankieError, messageOf } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import { callEdge } from '../../integrations/edge/client.ts';
import { readLinkStatus } from '../../integrations/link/state.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { awaitLink, removeLinkUnit, startLink, stopLink } from './link.ts';

type Invite = () => Promise<{ url: string; code: string }>;

/** Enrols this computer and starts its link. `invite` is called only if enrolment can go ahead. */
export async function enrol(places: Places, secrets: Secrets, invite: Invite, name = nameComputer()) {
  if (secrets.has('edge-device') && readLinkStatus(places).state !== 'revoked') {
    const hint = 'Run `clankie edge leave` first.';
    throw new ClankieError('already_running', 'This computer is enrolled already.', { hint });
  }
  const { url, code } = await invite();
  const { secret, ...device } = await callEdge({ url }, 'device.enrol', { code, name });
  secrets.write('edge-device', { url, device_id: device.device_id, secret });
  await stopLink(places);
  await startLink(places);
  return { ...device, url, link: await awaitLink(places) };
}

/** Stops the link and forgets the secret, whether or not the Edge can be told. */
export async function leave(places: Places, secrets: Secrets) {
  if (!secrets.has('edge-device')) throw notEnrolled();
  await stopLink(places);
  await removeLinkUnit(places);
  const problem = await revokeSelf(secrets).then(() => null, messageOf);
  secrets.remove('edge-device');
  rmSync(places.linkState, { force: true });
  return { revoked: problem === null, problem };
}

export const notEnrolled = () =>
  new ClankieError('edge_missing', 'This computer is not enrolled at an Edge.', { hint: 'Run `clankie edge enrol`.' });

async function revokeSelf(secrets: Secrets): Promise<void> {
  const device = secrets.read('edge-device');
  if (device) await callEdge({ url: device.url, key: device.secret }, 'device.leave', { device: device.device_id });
}

const nameComputer = () => /[a-z\d][a-z\d-]{0,63}/i.exec(hostname())?.[0] ?? 'computer';
