import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { makePrivateDirectory } from '../core/files.ts';
import type { Places } from '../core/places.ts';
import { type Binding, resolveBinding } from '../herdr/binding.ts';
import { HerdrCli } from '../herdr/cli.ts';
import type { ServerOptions } from '../herdr/managed.ts';
import { childEnvironment, type Environment, replaceEnvironment } from '../hosts/environment.ts';
import { storedExec } from '../hosts/node.ts';
import type { Settings } from '../settings/schema.ts';
import { writeSettings } from '../settings/write.ts';

/** `settings` include what `auto` chose. */
export type Bound = { settings: Settings; binding?: Binding; server?: ServerOptions };

/** Resolves the binding, and saves what `auto` chose. With no herdr there is no binding, and nothing is saved. */
export async function bind(places: Places, settings: Settings, isUnderSystemd: boolean): Promise<Bound> {
  const cli = HerdrCli.find(settings, places);
  if (!cli) return { settings };
  const server = { cli, places, env: serverEnvironment(cli, settings), isUnderSystemd };
  const binding = await resolveBinding(settings, server);
  const chosen = { 'herdr.session': binding.session, 'herdr.runtime': binding.runtime };
  if (settings['herdr.runtime'] === 'auto') {
    // A choice that the owner made meanwhile wins.
    const isUntouched = (now: Settings) =>
      now['herdr.runtime'] === 'auto' && now['herdr.session'] === settings['herdr.session'];
    writeSettings(places, (present) => (isUntouched(present.settings) ? chosen : {}));
  }
  return { settings: { ...settings, ...chosen }, binding, server };
}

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

export function applyKeptVariables(shellEnvironment: Environment, places: Places, bound: Bound): void {
  replaceEnvironment(prepareShell(places, bound), shellEnvironment);
  if (bound.server) replaceEnvironment(serverEnvironment(bound.server.cli, bound.settings), bound.server.env);
}

const serverEnvironment = ({ path }: HerdrCli, settings: Settings) =>
  childEnvironment(process.env, { keep: settings['environment.keep'], pathLast: [dirname(path)] });
