import { posix } from 'node:path';
import { runOnFiles, type TaskHost } from './task-host.ts';

const LINK = 'link to ';
const READ_LINKS = `for path; do if [ -L "$path" ]; then printf '%s\\0%s\\0' "$path" "$(readlink "$path")"; fi; done`;

/** For each path, a text that changes when the file does: its size and time, or where a link points. */
export type Stamps = Record<string, string>;

export async function readStamps(host: TaskHost, paths: string[]): Promise<Stamps> {
  if (paths.length === 0) return {};
  const { output } = await runOnFiles(host, ['xargs', '-0', 'sh', '-c', READ_LINKS, 'sh'], paths);
  const links = new Map([...output.matchAll(/\.\/([^\0]*)\0([^\0]*)\0/g)].map(([, path, target]) => [path, target]));
  const stamps = paths.map(async (path) => {
    if (links.has(path)) return [path, `${LINK}${links.get(path)}`];
    const facts = await host.files.stat(posix.join(host.git.folder, path));
    return [path, `${facts?.size} ${facts?.modifiedAt}`];
  });
  return Object.fromEntries(await Promise.all(stamps));
}

export const isLink = (stamp: string | undefined): boolean => stamp?.startsWith(LINK) ?? false;

/** The part of `stamps` that is among `paths` and has not changed. */
export async function keepUntouched(host: TaskHost, stamps: Stamps, paths: string[]): Promise<Stamps> {
  const known = paths.filter((path) => Object.hasOwn(stamps, path));
  const current = Object.entries(await readStamps(host, known));
  // Store format 9 stamped a link with a size and a time.
  const isSame = (path: string, now: string) => stamps[path] === now || (isLink(now) && !isLink(stamps[path]));
  return Object.fromEntries(current.filter(([path, now]) => isSame(path, now)));
}
