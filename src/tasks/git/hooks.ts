import { isAbsolute, posix, resolve } from 'node:path';
import { ClankieError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { localHost } from '../../hosts/local.ts';
import type { Site } from '../sites/site.ts';
import type { Git } from './git.ts';

/**
 * Gives a new worktree the hooks that the owner's checkout has. Git shares them, except with another machine, or when
 * `core.hooksPath` names a folder of the checkout that no commit holds, as husky's does.
 */
export async function installHooks(site: Site, worktree: Git): Promise<void> {
  const { home, repo, host } = site;
  const setting = await home.withHooks().ask(['config', '--path', 'core.hooksPath']);
  const isInCheckout = setting !== undefined && !isAbsolute(setting) && !/^(\.\/)?\.(git|\.)\//.test(setting);
  const isRemote = repo !== home;
  if (!isRemote && !isInCheckout) return;
  const source = resolve(home.folder, await home.withHooks().run(['rev-parse', '--git-path', 'hooks']));
  const target = isInCheckout ? posix.join(worktree.folder, setting) : posix.join(repo.folder, 'owner-hooks');
  if (isRemote) await repo.run(['config', 'core.hooksPath', isInCheckout ? setting : target]);
  if (isInCheckout && (await host.stat(target))) return;

  // The others are for a checkout of the owner's, and may need programs that another machine lacks.
  const isWanted = (name: string) => !name.endsWith('.sample') && !(isRemote && /^(post-|pre-push$)/.test(name));
  const names = (await localHost.list(source)).filter(isWanted);
  if (names.length === 0 && isInCheckout) return;
  const pack = [
    'sh',
    '-c',
    'COPYFILE_DISABLE=1 tar -chf - -T /dev/null "$@" | base64',
    'sh',
    ...names.map((name) => `./${name}`),
  ];
  const { output } = names.length > 0 ? await home.runner.run(source, pack) : { output: '' };
  const unpack = `set -e; new="$1.$$"; mkdir -p "$new"; [ -z "$2" ] || base64 -d | tar -xf - -C "$new"
echo '*' > "$new/.gitignore"; rm -rf "$1"; mv "$new" "$1"`;
  const { exitCode, problem } = await site.runner.run('/', ['sh', '-c', unpack, 'sh', target, output && 'some'], {
    input: output,
  });
  if (exitCode !== 0)
    throw new ClankieError('program_failed', `The Git hooks could not be copied: ${oneLine(problem, 400)}`);
}
