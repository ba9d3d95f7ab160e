import { createHash, randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Esbuild from 'esbuild';
import { build, launcher } from '../../core/build.ts';
import { ClankieError, messageOf } from '../../core/errors.ts';
import type { Places } from '../../core/places.ts';
import type { Secrets, StoredSecret } from '../../settings/secrets.ts';

/** The Worker's settings, for both Cloudflare and workerd. */
export const WORKER = {
  file: 'worker.js',
  compatibilityDate: '2026-12-01',
  // Keeps the fetching of clients' metadata documents on the public Internet. The OAuth library insists on it.
  compatibilityFlags: ['global_fetch_strictly_public'],
  objects: { HUB: 'Hub', DEVICES: 'Device' },
};

/** Writes the one bundle that both Cloudflare and workerd run. */
export async function bundleWorker(folder: string): Promise<void> {
  const esbuild: typeof Esbuild = createRequire(launcher)('esbuild');
  try {
    await esbuild.build({
      absWorkingDir: build.root,
      entryPoints: ['edge/worker.ts'],
      outfile: join(folder, WORKER.file),
      bundle: true,
      format: 'esm',
      platform: 'neutral',
      mainFields: ['module', 'main'],
      conditions: ['workerd'],
      external: ['cloudflare:workers'],
      define: { VERSION: JSON.stringify(build.version) },
      tsconfigRaw: {},
      logLevel: 'silent',
    });
  } catch (error) {
    throw new ClankieError('build_failed', `The Edge could not be built. ${messageOf(error)}`);
  } finally {
    await esbuild.stop();
  }
}

/** The owner's key is made here, and the Edge gets only its hash. A home has one Edge. */
export function prepareOwner(places: Places, secrets: Secrets, host: StoredSecret<'edge-owner'>['host']) {
  const saved = secrets.read('edge-owner');
  if (saved && saved.host !== host) {
    throw new ClankieError('already_running', `This home already has an Edge on ${saved.host}, at ${saved.url}.`, {
      hint: `Use another CLANKIE_HOME, or remove ${join(places.secrets, 'edge-owner.json')} to give that one up.`,
    });
  }
  const key = saved?.key ?? `clankie_owner_${randomBytes(32).toString('hex')}`;
  return { saved, key, keyHash: createHash('sha256').update(key).digest('hex') };
}

export const describeMove = (from: string) => `It was at ${from}. Its devices and connectors must join it again.`;
