import { existsSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ClankieError, toClankieError } from '../../core/errors.ts';
import { makePrivateDirectory } from '../../core/files.ts';
import { readPointer, runtimeFiles } from '../../core/generation.ts';
import { newId, now } from '../../core/ids.ts';
import { limits } from '../../core/limits.ts';
import { clip, oneLine } from '../../core/text.ts';
import { childEnvironment, type Environment } from '../../hosts/environment.ts';
import { findProgram, runProgram } from '../../hosts/programs.ts';
import { listWarnings, readFormat, requireSameContract } from './compatibility.ts';
import type { ChangeContext, Generation } from './generation-store.ts';
import { tryOnCopy } from './trial.ts';

export type Staged = { generation: Generation; warnings: string[] };

/** Installs a package, and records it if it passes its trial. `prune` removes the files of one that fails. */
export async function stage({ places, generations, note }: ChangeContext, spec: string): Promise<Staged> {
  const source = hideLogins(spec);
  try {
    const active = await generations.find(readPointer(places).active.id);
    note(`Installing ${source} and its dependencies, which may take minutes.`);
    const root = await install(join(runtimeFiles(places).generations, newId('package', 4)), spec);
    note('Trying it on a copy of the store.');
    const info = await tryOnCopy(places, root, { load: true });
    requireSameContract(active, info);
    const format = readFormat(places);
    return generations.recordResult(() => {
      const generation = generations.add({ root, ...info, source, staged_at: now() });
      return { generation, warnings: listWarnings(active, generation, format) };
    });
  } catch (error) {
    // Nothing was staged, and a ClankieError makes the receipt say so.
    throw toClankieError(error);
  }
}

async function install(prefix: string, spec: string): Promise<string> {
  const env = childEnvironment(process.env, { set: npmSettings(), pathLast: [dirname(process.execPath)] });
  const npm = findProgram('npm', env);
  if (!npm) throw new ClankieError('program_failed', 'npm is not on PATH.', { hint: 'Install Node with its npm.' });
  makePrivateDirectory(prefix);
  const manifest = join(prefix, 'package.json');
  writeFileSync(manifest, '{}');
  // A folder is copied, not linked, so that later edits to it cannot change what was checked.
  const flags = ['--install-links', '--ignore-scripts', '--global=false', '--save', '--no-audit', '--no-fund'];
  const args = ['install', '--prefix', prefix, ...flags, '--loglevel=error', '--', spec];
  const { ok, problem } = await runProgram(npm, args, env, limits.installSeconds * 1000);
  if (!ok)
    throw new ClankieError('candidate_failed', `npm could not install it. ${clip(oneLine(hideLogins(problem)), 800)}`);
  const [name = ''] = Object.keys(JSON.parse(readFileSync(manifest, 'utf8')).dependencies ?? {});
  const root = join(prefix, 'node_modules', name);
  if (existsSync(join(root, 'bin/clankie.cjs'))) return realpathSync(root);
  throw new ClankieError('candidate_failed', `${name || 'It'} is not Clankie: it has no bin/clankie.cjs.`);
}

/** Child processes normally get no `npm_config_` variables, but npm needs its registry. */
export const npmSettings = (): Environment =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('npm_config_'))) as Environment;

const hideLogins = (text: string) => text.replace(/(https?:\/\/)[^/@\s]+@/g, '$1');
