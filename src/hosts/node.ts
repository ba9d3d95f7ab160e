// `process.execPath` names one version of Node, which Homebrew and version managers remove at the next upgrade.
import { readFileSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { build, launcher } from '../core/build.ts';
import { isSamePath, makePrivateDirectory, readIfPresent } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { shellQuote } from '../core/text.ts';

const WITH_NODE = join(build.root, 'bin/with-node.sh');

/** The command that runs a script on this Node or, if that has been removed since this process started, on another. */
export const nodeCommand = (script: string): string[] => ['/bin/sh', WITH_NODE, process.execPath, script];

/**
 * The command that runs Clankie, for writing into a unit, a script or another program's settings.
 * It puts its helper in the state folder, since Clankie's own folder may be removed together with Node.
 */
export function storedCommand({ state }: Places): string[] {
  const copy = join(state, 'with-node.sh');
  const script = readFileSync(WITH_NODE);
  if (!readIfPresent(copy)?.equals(script)) {
    makePrivateDirectory(state);
    writeFileAtomic.sync(copy, script, { mode: 0o600 });
  }
  return ['/bin/sh', copy, findStableNode(), launcher];
}

/** `storedCommand` as the last line of a shell script, without its arguments. */
export const storedExec = (places: Places): string => `exec ${storedCommand(places).map(shellQuote).join(' ')}`;

// A link on PATH, such as Homebrew's, is pointed at each new version.
function findStableNode(): string {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'node'));
  return onPath.find((path) => isAbsolute(path) && isSamePath(path, process.execPath)) ?? process.execPath;
}
