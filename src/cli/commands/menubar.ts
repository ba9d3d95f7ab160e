import { fstatSync } from 'node:fs';
import { resolve } from 'node:path';
import { launcher } from '../../core/build.ts';
import { toClankieError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { defineCommands } from '../command.ts';
import { formatMenu, parseBar } from '../menubar/format.ts';
import { buildDownMenu, buildMenu } from '../menubar/menu.ts';

const NOT_THE_SCRIPT =
  'This is the menu as it is now. For a live one, run `clankie menubar install`, or save `clankie menubar script`.';

export const menubarCommands = defineCommands({
  'menubar [--for swiftbar|xbar|argos] [--plugin FILE]': {
    summary: 'Print the menu for SwiftBar, xbar or Argos. Clicks run FILE, or else this program.',
    async run({ option, client, places, out }) {
      const guessed = process.env.SWIFTBAR ? 'swiftbar' : process.env.ARGOS_VERSION ? 'argos' : 'xbar';
      const bar = parseBar(option('for')) ?? guessed;
      const plugin = option('plugin');
      const home = places.custom ? ['/usr/bin/env', `CLANKIE_HOME=${places.custom}`] : [];
      const menu = await client
        .call('glance', {}, { waitMs: limits.menuSeconds * 1000, switchWaitMs: limits.menuSeconds * 1000 })
        .then(buildMenu, (error) => buildDownMenu(toClankieError(error).toJSON()));
      out.result(menu, () => formatMenu(menu, bar, plugin ? [resolve(plugin)] : [...home, process.execPath, launcher]));
      // A bar reads through a pipe. Anyone else probably wanted the script.
      if (!plugin && (process.stdout.isTTY || fstatSync(1).isFile())) out.advise(NOT_THE_SCRIPT);
    },
  },
});
