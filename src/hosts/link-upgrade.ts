// The link outlives the service, so it must notice by itself that the service now runs other code.

import { readFileSync, statSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { makePrivateDirectory } from '../core/files.ts';
import { runtimeFiles } from '../core/generation.ts';
import type { Places } from '../core/places.ts';
import { serveCommand } from './supervisor/unit.ts';

/** Every version of Clankie reads this, so fields are added and never changed. */
const servingSchema = z.object({ build: z.string(), link: z.array(z.string()).min(1) });

// Each generation, and each upgrade of the installed package, is built into a folder of its own.
const THIS_BUILD = import.meta.dirname;

/** Called once the service answers, so that the link never follows a build that does not start. */
export function announceBuild(places: Places): void {
  makePrivateDirectory(places.runtime);
  const serving: z.infer<typeof servingSchema> = { build: THIS_BUILD, link: serveCommand('link') };
  writeFileAtomic.sync(runtimeFiles(places).serving, JSON.stringify(serving), { mode: 0o600, fsync: false });
}

/** The command for a new link, if a service with other code has started since this link did. */
export function findNewerLink(places: Places): string[] | undefined {
  const file = runtimeFiles(places).serving;
  try {
    if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < performance.timeOrigin) return undefined;
    const { build, link } = servingSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
    return build === THIS_BUILD ? undefined : link;
  } catch {
    return undefined;
  }
}

/** The pid stays the same, so a supervisor sees no exit. The link's lock is released by the exec. */
export function replaceProcess(command: string[]): void {
  process.execve?.(command[0] as string, command, process.env);
}
