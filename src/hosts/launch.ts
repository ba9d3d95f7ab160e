import { writeFileSync } from 'node:fs';
import { makePrivateDirectory } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { childEnvironment } from './environment.ts';
import { type DetachedProcess, startDetached } from './programs.ts';
import { serveCommand } from './supervisor/unit.ts';

/** Names a file. The link's keeper starts it again only while that is there. */
export const KEEPER_VARIABLE = 'CLANKIE_LINK_KEEPER';

// A shell, since a second Node would cost as much memory as the link. The pause grows to a minute if it keeps failing.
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
  const [node = '', ...args] = serveCommand();
  const env = childEnvironment(parent, { keep: 'all', set: places.custom ? { CLANKIE_HOME: places.custom } : {} });
  return startDetached(node, args, { env, cwd: places.state, errorLog: places.crashLog });
}

/** Starts the link with no supervisor but its keeper. If one runs already, this one ends, and its keeper with it. */
export function launchLink(places: Places, parent: NodeJS.ProcessEnv): void {
  makeFolders(places);
  writeFileSync(places.linkKeeper, '');
  const set = { [KEEPER_VARIABLE]: places.linkKeeper, ...(places.custom && { CLANKIE_HOME: places.custom }) };
  const options = { env: childEnvironment(parent, { set }), cwd: places.state, errorLog: places.linkCrashLog };
  startDetached('/bin/sh', ['-c', KEEPER, 'clankie-link-keeper', ...serveCommand('link')], options);
}

function makeFolders(places: Places): void {
  makePrivateDirectory(places.state);
  makePrivateDirectory(places.logs);
}
