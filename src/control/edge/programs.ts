import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { launcher } from '../../core/build.ts';
import { ClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Places } from '../../core/places.ts';
import { clipStart, oneLine } from '../../core/text.ts';
import { childEnvironment } from '../../hosts/environment.ts';
import { findProgram, runTethered } from '../../hosts/programs.ts';

/** Pinned, since workerd calls its storage on disk experimental. */
export const VERSIONS = { workerd: '1.20261211.1', wrangler: '4.173.1' };

type Name = keyof typeof VERSIONS;

/** Returns the package's folder. Each is over 100 MB, so it is installed on first use. */
export async function ensurePackage(name: Name, places: Places, note: (message: string) => void): Promise<string> {
  const beside = findBesideClankie(name);
  if (beside) return beside;
  const wanted = `${name}@${VERSIONS[name]}`;
  const prefix = join(places.edge, 'programs', wanted);
  if (!existsSync(prefix)) {
    note(`Installing ${wanted} in ${prefix}.`);
    await install(wanted, prefix);
  }
  return join(prefix, 'node_modules', name);
}

function findBesideClankie(name: Name): string | undefined {
  try {
    const require = createRequire(launcher);
    const manifest = require.resolve(`${name}/package.json`);
    return require(manifest).version === VERSIONS[name] ? dirname(manifest) : undefined;
  } catch {
    return undefined;
  }
}

/** The folder appears whole or not at all. */
async function install(wanted: string, prefix: string): Promise<void> {
  const npm = findProgram('npm', process.env, [dirname(process.execPath)]);
  if (!npm)
    throw new ClankieError('download_failed', `There is no npm to install ${wanted}.`, { hint: 'Put npm on PATH.' });
  const scratch = `${prefix}.${process.pid}.tmp`;
  mkdirSync(scratch, { recursive: true });
  try {
    const flags = ['--global=false', `--prefix=${scratch}`, '--ignore-scripts', '--no-audit', '--no-fund'];
    const { npm_config_registry } = process.env;
    const set = npm_config_registry ? { npm_config_registry } : undefined;
    const env = childEnvironment(process.env, { pathFirst: [dirname(process.execPath)], set });
    const signal = AbortSignal.timeout(limits.edgeInstallSeconds * 1000);
    let output = '';
    // npm may be a version manager's shim, so its children must end with it.
    const code = await runTethered([npm, 'install', ...flags, wanted], { cwd: process.cwd(), env, signal }, (text) => {
      output = clipStart(output + text, 500);
    });
    const message = signal.aborted
      ? `npm did not install ${wanted} within ${limits.edgeInstallSeconds} s.`
      : `npm could not install ${wanted}: ${oneLine(output) || `exit code ${code}`}`;
    if (code !== 0) throw new ClankieError('download_failed', message, { hint: 'Check the network, and try again.' });
    if (!existsSync(prefix)) renameSync(scratch, prefix);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
