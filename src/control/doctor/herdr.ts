import type { ServiceStatus } from '../../client/types.ts';
import type { Places } from '../../core/places.ts';
import { planBinding } from '../../herdr/binding.ts';
import type { HerdrCli } from '../../herdr/cli.ts';
import { Herdr } from '../../herdr/client.ts';
import type { Settings } from '../../settings/schema.ts';
import { type DoctorFinding, fail, ok, warn } from './finding.ts';
import { findInstalled, isOlder } from './programs.ts';

export const OLDEST_HERDR = '0.7.5';

export async function checkHerdr(cli: HerdrCli, status: ServiceStatus): Promise<DoctorFinding> {
  const version = (await cli.version()) ?? 'of an unknown version';
  if (isOlder(version, OLDEST_HERDR)) {
    return fail(`herdr ${version} at ${cli.path} is older than ${OLDEST_HERDR}.`, 'Upgrade herdr.');
  }
  const { active } = status.herdr;
  const server = active && (await new Herdr(active.socket).version().catch(() => undefined));
  if (server?.version && server.version !== version) {
    return warn(
      `herdr ${version} is installed, and the session's server is ${server.version}. Clankie works with both, but herdr's own commands may refuse that server.`,
      'Restart the herdr session when its agents can be stopped. Clankie will not do it for you.',
    );
  }
  return ok(`herdr ${version} at ${cli.path}.`);
}

export async function checkBinding(cli: HerdrCli, settings: Settings, { herdr }: ServiceStatus) {
  if (herdr.active && herdr.reason)
    return fail(`Session "${herdr.active.session}": ${herdr.reason.message}`, herdr.reason.hint);
  const { session, runtime, socket } = await planBinding(cli, settings);
  if (herdr.reason) return fail('The service started before herdr was installed.', 'Run `clankie restart captain`.');
  const state = socket ? `answers at ${socket}` : 'will be started with the service';
  return ok(`Session "${session}" (${runtime}) ${state}.`);
}

/** Checks only the kinds of agent that are installed or in the fleet. */
export async function checkIntegrations(cli: HerdrCli, places: Places, { herdr }: ServiceStatus) {
  const fleet = herdr.active ? await new Herdr(herdr.active.socket).listAgents().catch(() => []) : [];
  const isUsed = (kind: string) => fleet.some((agent) => agent.kind === kind) || findInstalled(kind, places);
  const used = (await cli.listIntegrations()).filter(({ kind }) => isUsed(kind));
  const lacking = used.filter(({ state }) => state !== 'current');
  if (used.length === 0) return ok('No coding agent was found.');
  if (lacking.length === 0) return ok(`Current for ${used.map(({ kind }) => kind).join(', ')}.`);
  return warn(
    `${lacking.map(({ kind, state }) => `${kind}: ${state}`).join('; ')}. Without one, herdr guesses an agent's status from its screen.`,
    `Run ${lacking.map(({ kind }) => `\`herdr integration install ${kind}\``).join(' and ')}.`,
  );
}
