import { posix } from 'node:path';
import type { Host } from '../../hosts/host.ts';
import { MOST_OUTPUT } from '../../hosts/runner.ts';
import { PLAIN_DIFF } from './changes.ts';
import type { Git } from './git.ts';
import { type Entry, listDirty } from './status.ts';

/**
 * Mends what a merge of `coming` left when it broke off, as on a full disk, by giving those files the contents of
 * `source`. A file that holds anything but the start of what the merge was writing is somebody's work, and is left.
 * Gives whether there was anything to mend.
 */
export async function mendTorn(git: Git, host: Host, coming: string, source: string): Promise<boolean> {
  const touched = new Set(
    await git.list([...PLAIN_DIFF, '--name-only', '--no-renames', '-z', `HEAD...${coming}`, '--']),
  );
  const torn: Entry[] = [];
  for (const entry of await listDirty(git)) {
    if (touched.has(entry.path) && (await holdsStartOf(git, host, coming, entry.path))) torn.push(entry);
  }
  if (torn.length === 0) return false;
  const run = (args: string[], entries: Entry[]) =>
    git.run(['--literal-pathspecs', ...args, '--pathspec-from-file=-', '--pathspec-file-nul'], {
      input: entries.map(({ path }) => path).join('\0'),
    });
  // `restore` removes a file that the source lacks only if the index has it.
  const untracked = torn.filter(({ code }) => code === '??');
  if (untracked.length > 0) await run(['add', '--intent-to-add'], untracked);
  await run(['restore', `--source=${source}`, '--staged', '--worktree'], torn);
  return true;
}

async function holdsStartOf(git: Git, host: Host, commit: string, path: string): Promise<boolean> {
  const file = posix.join(git.folder, path);
  const size = (await host.stat(file))?.size;
  if (!size) return true;
  // Git's copy would be cut short of it, and a machine drops its link over a long enough read.
  if (size > MOST_OUTPUT) return false;
  const { exitCode, output } = await git.try(['cat-file', '--filters', `${commit}:${path}`]);
  // It may end in the middle of a character.
  const start = new TextDecoder('utf-8', { ignoreBOM: true }).decode(await host.readPart(file, 0, size), {
    stream: true,
  });
  return exitCode === 0 && output.startsWith(start);
}
