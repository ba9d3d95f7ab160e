import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ClankieError } from '../../core/errors.ts';
import { makePrivateDirectory, readIfPresent } from '../../core/files.ts';
import type { Places } from '../../core/places.ts';
import { childEnvironment } from '../../hosts/environment.ts';
import { runInTerminal } from '../../hosts/programs.ts';
import { parseEdgeUrl } from '../../integrations/edge/client.ts';
import type { Secrets } from '../../settings/secrets.ts';
import { bundleWorker, describeMove, prepareOwner, WORKER } from './bundle.ts';
import { ensurePackage } from './programs.ts';

const DEFAULT_NAME = 'clankie-edge';

type Options = { name?: string; domain?: string; isDryRun: boolean; note(message: string): void };

/** Sends the Worker to the owner's account. A later deployment keeps the name, the address and the key. */
export async function deployEdge(places: Places, secrets: Secrets, { isDryRun, note, ...asked }: Options) {
  const { saved, key, keyHash } = prepareOwner(places, secrets, 'cloudflare');
  const name = asked.name ?? saved?.name ?? DEFAULT_NAME;
  if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name)) {
    throw new ClankieError('invalid_input', "A Worker's name has up to 63 small letters, digits and dashes.");
  }
  const wanted =
    asked.domain === undefined ? saved?.url : parseEdgeUrl(`https://${asked.domain.replace(/^https:\/\//, '')}`);
  const domain = wanted && !wanted.endsWith('.workers.dev') ? new URL(wanted).hostname : undefined;

  const folder = join(places.edge, 'cloudflare');
  for (const each of [places.state, places.edge, folder]) makePrivateDirectory(each);
  const [wrangler] = await Promise.all([ensurePackage('wrangler', places, note), bundleWorker(folder)]);
  const [config, report] = [join(folder, 'wrangler.json'), join(folder, 'report.jsonl')];
  writeFileSync(config, `${JSON.stringify(describeWorker(name, domain, keyHash), null, 2)}\n`);
  rmSync(report, { force: true });

  const set = {
    WRANGLER_SEND_METRICS: 'false',
    WRANGLER_SEND_ERROR_REPORTS: 'false',
    // The banner asks a registry for a later version than the pinned one.
    WRANGLER_HIDE_BANNER: 'true',
    WRANGLER_OUTPUT_FILE_PATH: report,
  };
  const env = childEnvironment(process.env, { keep: ['CLOUDFLARE_API_KEY'], set });
  const command = [process.execPath, join(wrangler, 'bin/wrangler.js'), 'deploy', '--config', config];
  // wrangler gets the terminal, since it may ask for a sign-in. Its output is progress, so it goes to stderr.
  const shell = ['-c', 'cd "$0" && exec "$@" >&2', folder, ...command, ...(isDryRun ? ['--dry-run'] : [])];
  const code = await runInTerminal('/bin/sh', shell, env);
  if (code !== 0) {
    const hint = 'It says why above. With no terminal to sign in from, set CLOUDFLARE_API_TOKEN.';
    throw new ClankieError('program_failed', `wrangler ended with exit code ${code}.`, { hint });
  }
  if (isDryRun) return { deployed: false, name, url: null, config };

  const findReportedUrl = () => /https:\/\/[\w.-]+\.workers\.dev/.exec(readIfPresent(report)?.toString() ?? '')?.[0];
  const url = domain ? `https://${domain}` : findReportedUrl();
  if (!url) {
    const hint = 'Give the account a workers.dev subdomain, or use --domain. Then deploy again.';
    throw new ClankieError('program_failed', 'wrangler did not say where the Worker is.', { hint });
  }
  if (saved && saved.url !== url) note(describeMove(saved.url));
  secrets.write('edge-owner', { host: 'cloudflare', url, key, name });
  return { deployed: true, name, url, config };
}

function describeWorker(name: string, domain: string | undefined, keyHash: string) {
  const objects = Object.entries(WORKER.objects);
  return {
    name,
    main: WORKER.file,
    no_bundle: true,
    find_additional_modules: false,
    compatibility_date: WORKER.compatibilityDate,
    compatibility_flags: WORKER.compatibilityFlags,
    // One address only, since tokens are bound to the one that issued them.
    workers_dev: !domain,
    preview_urls: false,
    ...(domain && { routes: [{ pattern: domain, custom_domain: true }] }),
    vars: { OWNER_KEY_HASH: keyHash },
    durable_objects: { bindings: objects.map(([binding, class_name]) => ({ name: binding, class_name })) },
    migrations: [{ tag: 'v1', new_sqlite_classes: Object.values(WORKER.objects) }],
  };
}
