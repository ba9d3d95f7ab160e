import { writeFileSync } from 'node:fs';
import { makePrivateDirectory } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { childEnvironment, homeVariable } from './environment.ts';
import { type DetachedProcess, startDetached } from './programs.ts';
import { serveCommand } from './supervisor/unit.ts';

/** Holds the path of a file. The keeper restarts the link only while that file exists. */
export const KEEPER_VARIABLE = 'CLANKIE_LINK_KEEPER';

// The keeper is a shell, since a second Node would use as much memory as the link.
const KEEPER = `pause=1
while [ -e "$${KEEPER_VARIABLE}" ]; do
  began=$(date +%s)
  "$@" && exit
  [ $(($(date +%s) - began)) -lt 10 ] || pause=1
  sleep $pause
  [ $pause -ge 60 ] || pause=$((pause * 2))
done`;

/** Starts the service with no supervisor. */
export function launchService(places: Places, parent: NodeJS.ProcessEnv): DetachedProcess {
  makeFolders(places);
  const env = childEnvironment(parent, { keep: 'all', set: homeVariable(places) });
  return startDetached(serveCommand(), { env, cwd: places.state, errorLog: places.crashLog });
}

/** Starts the link under its keeper. If a link runs already, the new one exits, and so does its keeper. */
export function launchLink(places: Places, parent: NodeJS.ProcessEnv): void {
  makeFolders(places);
  writeFileSync(places.linkKeeper, '');
  const env = childEnvironment(parent, { set: { [KEEPER_VARIABLE]: places.linkKeeper, ...homeVariable(places) } });
  const argv = ['/bin/sh', '-c', KEEPER, 'clankie-link-keeper', ...serveCommand('link')];
  startDetached(argv, { env, cwd: places.state, errorLog: places.linkCrashLog });
}

function makeFolders(places: Places): void {
  makePrivateDirectory(places.state);
  makePrivateDirectory(places.logs);
}
