import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { makePrivateDirectory } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { childEnvironment, type Environment } from '../hosts/environment.ts';
import { storedExec } from '../hosts/node.ts';
import type { Bound } from './bind.ts';

/** The environment of the captain's shell, in which `clankie` is this Clankie and `herdr` reaches the bound session. */
export function prepareShell(places: Places, { settings, binding, server }: Bound): Environment {
  makePrivateDirectory(places.bin);
  const script = `#!/bin/sh\n${storedExec(places)} "$@"\n`;
  writeFileAtomic.sync(join(places.bin, 'clankie'), script, { mode: 0o700, fsync: false });
  return childEnvironment(process.env, {
    socket: binding?.socket,
    keep: settings['environment.keep'],
    pathFirst: [places.bin],
    pathLast: server ? [dirname(server.cli.path)] : [],
  });
}
