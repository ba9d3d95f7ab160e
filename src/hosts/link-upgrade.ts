// The link outlives the service, so it has to find out by itself that the service has moved on to other code.
import { readFileSync, statSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { makePrivateDirectory } from '../core/files.ts';
import { runtimeFiles } from '../core/generation.ts';
import type { Places } from '../core/places.ts';
import { serveCommand } from './supervisor/unit.ts';

/** Every version of Clankie reads this, so fields are added and never changed. */
type Serving = { build: string; link: string[] };

// Each generation, and each upgrade of the installed package, is built into a folder of its own.
const THIS_BUILD = import.meta.dirname;

/** A service says which code it runs, once it answers. So the link never follows one that does not start. */
export function announceBuild(places: Places): void {
  makePrivateDirectory(places.runtime);
  const serving: Serving = { build: THIS_BUILD, link: serveCommand('link') };
  writeFileAtomic.sync(runtimeFiles(places).serving, JSON.stringify(serving), { mode: 0o600, fsync: false });
}

/** The command for the link that should take this one's place, if a service with other code has started since it did. */
export function findNewerLink(places: Places): string[] | undefined {
  const file = runtimeFiles(places).serving;
  try {
    if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < performance.timeOrigin) return undefined;
    const { build, link }: Serving = JSON.parse(readFileSync(file, 'utf8'));
    return build === THIS_BUILD ? undefined : link;
  } catch {
    return undefined;
  }
}

/** The pid stays, so a supervisor sees no exit and makes no pause. The link's lock is let go on the way. */
export function replaceProcess(command: string[]): void {
  process.execve?.(command[0] as string, command, process.env);
}
