import { posix } from 'node:path';
import type { Host } from '../../hosts/host.ts';
import type { Git } from './git.ts';

const LINK = 'link to ';
const READ_LINKS = `for path; do if [ -L "$path" ]; then printf '%s\\0%s\\0' "$path" "$(readlink "$path")"; fi; done`;

/** Untracked files that the set-up or the check made, each with its size and time. Touched again, it is work. */
export type Litter = Record<string, string>;

/** A link is known by where it points, since what is there may change. */
export async function stamp({ runner, folder }: Git, host: Host, paths: string[]): Promise<Litter> {
  if (paths.length === 0) return {};
  const input = paths.map((path) => `./${path}\0`).join('');
  const { exitCode, output, problem } = await runner.run(folder, ['xargs', '-0', 'sh', '-c', READ_LINKS, 'sh'], {
    input,
  });
  if (exitCode !== 0) throw new Error(`The links in ${folder} could not be read: ${problem}`);
  const links = new Map([...output.matchAll(/\.\/([^\0]*)\0([^\0]*)\0/g)].map(([, path, target]) => [path, target]));
  const stamps = paths.map(async (path) => {
    if (links.has(path)) return [path, `${LINK}${links.get(path)}`];
    const facts = await host.stat(posix.join(folder, path));
    return [path, `${facts?.size} ${facts?.modifiedAt}`];
  });
  return Object.fromEntries(await Promise.all(stamps));
}

export const isLink = (stamp: string | undefined): boolean => stamp?.startsWith(LINK) ?? false;

/** The part of `litter` that is among `paths`, and is still as it was. */
export async function keepUntouched(git: Git, host: Host, litter: Litter, paths: string[]): Promise<Litter> {
  const stamps = await stamp(
    git,
    host,
    paths.filter((path) => Object.hasOwn(litter, path)),
  );
  // Older tasks have a size and a time for a link too.
  const isSame = (before = '', now: string) => before === now || (now.startsWith(LINK) && !before.startsWith(LINK));
  return Object.fromEntries(Object.entries(stamps).filter(([path, now]) => isSame(litter[path], now)));
}
