import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { ClankieError } from '../../core/errors.ts';
import { readIfPresent } from '../../core/files.ts';
import { expandHome, type Places } from '../../core/places.ts';
import { childEnvironment } from '../../hosts/environment.ts';
import { storedExec } from '../../hosts/node.ts';
import { findProgram, runProgram } from '../../hosts/programs.ts';
import { unitName } from '../../hosts/supervisor/unit.ts';
import { renderExports } from '../launch-script.ts';
import { BARS, type Bar, requireRunnablePath } from './format.ts';

const MARK = "# Clankie's menu bar plugin.";

/** Installs the plugin for the named bar, or else for the first one found. */
export async function installPlugin(places: Places, wanted: { bar?: Bar; folder?: string }) {
  const folders: Record<Bar, string | undefined> = {
    swiftbar: await findSwiftBarFolder(places),
    xbar: join(places.home, 'Library/Application Support/xbar/plugins'),
    argos: join(places.configHome, 'argos'),
  };
  const found = BARS.find((each) => folders[each] && existsSync(folders[each]));
  const bar = wanted.bar ?? found;
  const folder = wanted.folder ?? (bar && folders[bar]);
  if (!folder) {
    const hint = 'Install one and open it once, or give its folder with --dir.';
    throw new ClankieError('not_found', 'No plugin folder of SwiftBar, xbar or Argos was found.', { hint });
  }
  // Each bar reads how often to run a plugin from its name.
  const file = join(folder, `${unitName(places)}.5s.sh`);
  requireRunnablePath(file, bar ?? 'xbar');
  if (readIfPresent(file)?.includes(MARK) === false) {
    throw new ClankieError('file_error', `${file} is not Clankie's.`, { hint: 'Move it away, and try again.' });
  }
  mkdirSync(folder, { recursive: true });
  writeFileAtomic.sync(file, `${renderPluginScript(places, bar)}\n`, { mode: 0o755 });
  return { bar: bar ?? null, file };
}

/** The script works from any folder. */
export function renderPluginScript(places: Places, bar: Bar | undefined): string {
  return [
    '#!/bin/sh',
    MARK,
    '# <xbar.title>Clankie</xbar.title>',
    '# <xbar.desc>Who needs you, among your coding agents.</xbar.desc>',
    '# <swiftbar.hideRunInTerminal>true</swiftbar.hideRunInTerminal>',
    'unset CLANKIE_HOME XDG_CONFIG_HOME XDG_STATE_HOME',
    ...renderExports(places),
    `[ $# -gt 0 ] || set -- menubar${bar ? ` --for ${bar}` : ''} --plugin "$0"`,
    `${storedExec(places)} "$@"`,
  ].join('\n');
}

async function findSwiftBarFolder({ home }: Places): Promise<string | undefined> {
  const defaults = findProgram('defaults', process.env, ['/usr/bin']);
  if (!defaults) return undefined;
  const args = ['read', 'com.ameba.SwiftBar', 'PluginDirectory'];
  const read = await runProgram(defaults, args, childEnvironment(process.env));
  return read.ok && read.stdout ? expandHome(read.stdout, home) : undefined;
}
