import { Client } from '../../client/client.ts';
import type { Output, ServiceStatus } from '../../client/types.ts';
import type { Places } from '../../core/places.ts';
import { probeServer } from '../../hosts/access.ts';
import { type DoctorFinding, fail, ok, warn } from './finding.ts';

const ANSWER_MS = 15_000;
const PRIVACY = 'System Settings > Privacy & Security';
const AFTER = 'then run `clankie restart`. A new version of Node needs the grant again.';

export const LOCAL_NETWORK = {
  cause: 'macOS keeps a background service off the local network until that is granted.',
  fix: `Allow node in ${PRIVACY} > Local Network, ${AFTER}`,
};

/** macOS gives this terminal and the service separate permissions, so the service runs the probes. */
export function accessChecks(places: Places, status: ServiceStatus): Record<string, () => Promise<DoctorFinding>> {
  if (!status.running || (process.platform !== 'darwin' && status.supervisor !== 'launchd')) return {};
  let asked: Promise<Output<'service.access'>> | undefined;
  const ask = () =>
    (asked ??= new Client(places).call('service.access', {}, { waitMs: ANSWER_MS, switchWaitMs: ANSWER_MS }));
  return { folders: () => ask().then(checkFolders), network: () => ask().then(checkNetwork) };
}

function checkFolders({ node, folders }: Output<'service.access'>): DoctorFinding {
  const closed = folders.filter(({ problem }) => problem);
  if (closed.length === 0) return ok('The service can read the folders that macOS guards, and those that it uses.');
  const report = closed.some(({ in_use }) => in_use) ? fail : warn;
  const what = `The service cannot read ${closed.map(({ path, problem }) => `${path} (${problem})`).join(', ')}.`;
  if (closed.every(({ problem }) => problem === 'Permission denied'))
    return report(what, 'Check the owner and the mode of each folder.');
  return report(
    `${what} macOS keeps a background service out of Documents, Desktop, Downloads and other volumes until that is granted. Tasks there would fail.`,
    `Answer macOS's dialog if one is open, or add ${node} in ${PRIVACY} > Full Disk Access, ${AFTER}`,
  );
}

async function checkNetwork({ servers }: Output<'service.access'>): Promise<DoctorFinding> {
  const nameOf = ({ host, port }: (typeof servers)[number]) => `${host}:${port}`;
  const failed = servers.filter(({ problem }) => problem);
  for (const server of failed) {
    if (server.problem !== 'EHOSTUNREACH' || (await probeServer(server)) !== null) continue;
    return fail(`${nameOf(server)} answers from here, but not the service. ${LOCAL_NETWORK.cause}`, LOCAL_NETWORK.fix);
  }
  if (servers.length === 0) return ok('No model server or webhook is set up, so there is nothing to try.');
  if (failed.length === 0) return ok(`The service reaches ${servers.map(nameOf).join(' and ')}.`);
  const list = failed.map((server) => `${nameOf(server)} (${server.problem})`).join(', ');
  const fix = `Check that it is up. If it is on your network: ${LOCAL_NETWORK.fix}`;
  return warn(`The service cannot reach ${list}.`, fix);
}
