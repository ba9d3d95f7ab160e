import { ModelCatalog, missingModel } from '../../captain/models.ts';
import { messageOf } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import { installedSupervisor } from '../../hosts/supervisor/index.ts';
import type { Settings } from '../../settings/schema.ts';
import { type DoctorFinding, fail, ok, warn } from './finding.ts';

/** Spends no tokens: the owner's own server is asked for its models, and a vendor is not called. */
export async function checkModel(places: Places, settings: Settings): Promise<DoctorFinding> {
  const { 'captain.model': name, 'captain.baseUrl': baseUrl } = settings;
  if (!name)
    return warn('None is set. Tasks work without one; only talking to the captain needs it.', missingModel().hint);
  const models = await ModelCatalog.open(places, settings);
  const model = await models.usable();
  const login = `Run \`clankie login ${name.split('/')[0]}\`.`;
  if (!baseUrl) {
    const { source } = models.runtime.getProviderAuthStatus(model.provider);
    const unavailable = `The key for ${name} is in this shell's environment, which a supervised service does not get.`;
    if (source === 'environment' && installedSupervisor(places)) return fail(unavailable, login);
    return ok(`${name}, with a credential from ${source === 'stored' ? '`clankie login`' : 'the environment'}.`);
  }
  const headers = { authorization: `Bearer ${(await models.runtime.getAuth(model))?.auth.apiKey}` };
  try {
    const signal = AbortSignal.timeout(5000);
    const { status } = await fetch(`${baseUrl.replace(/\/$/, '')}/models`, { headers, signal });
    return status === 401 || status === 403 ? fail(`${baseUrl} refuses the key.`, login) : ok(`${name} at ${baseUrl}.`);
  } catch (error) {
    const why = messageOf((error as Error).cause ?? error);
    return fail(`${baseUrl} does not answer: ${why}.`, 'Start that server, or run `clankie model set`.');
  }
}
