import { join, posix } from 'node:path';
import { isSamePath } from '../core/files.ts';
import { expandHome } from '../core/places.ts';
import type { Settings } from '../settings/schema.ts';
import type { CommandName, CommandOption, CommandOptions } from './command-options.ts';
import type { Order } from './task.ts';

type Entry = Settings['tasks.repositories'][string];
type Where = Pick<Order, 'repo'> & Pick<CommandOptions, 'top' | 'folder'>;

/** A check or set-up that was given with a task. `null` is none at all. */
export type OwnCommands = Partial<Record<CommandName, { command: string | null; folder: string }>>;

export type Configured = Pick<Order, CommandName | 'commandSeconds' | 'mayTrust'> & { commandOptions: CommandOptions };

/**
 * What the settings say of a task in a folder. Each field comes from the nearest folder at or above it that sets that
 * field, and a command runs in the folder that it was set for.
 */
export function configure(where: Where, own: OwnCommands, settings: Settings, home: string) {
  const entries = Object.entries(settings['tasks.repositories']);
  const entryOf = (place: string) => entries.find(([path]) => isSamePath(expandHome(path, home), place))?.[1];
  const levels = listUpwards(where.folder).map((folder) => ({
    folder,
    entry: { ...entryOf(join(where.repo, folder)), ...entryOf(join(where.top, folder)) },
  }));
  const nearest = (field: keyof Entry) => levels.find(({ entry }) => entry[field] !== undefined);

  function choose(name: CommandName): [string | null, CommandOption] {
    const found = nearest(name);
    const { command, folder } = own[name] ?? { command: found?.entry[name], folder: found?.folder ?? where.folder };
    const env = nearest(`${name}Env`)?.entry[`${name}Env`] ?? [];
    return [command?.trim() || null, { folder, isOwn: own[name] !== undefined, env }];
  }
  const [[check, checkOption], [setup, setupOption]] = [choose('check'), choose('setup')];
  const configured: Configured = {
    check,
    setup,
    commandOptions: { top: where.top, folder: where.folder, check: checkOption, setup: setupOption },
    commandSeconds: settings['tasks.commandSeconds'],
    mayTrust: nearest('trust')?.entry.trust ?? false,
  };
  return { configured, agent: nearest('agent')?.entry.agent ?? settings['tasks.agent'] };
}

/** The same for a task that exists. It keeps its own commands, and takes those in `given` as its own. */
export function reconfigure(
  task: Order,
  given: Partial<Record<CommandName, string>>,
  settings: Settings,
  home: string,
): Configured {
  const { repo, commandOptions } = task;
  const own: OwnCommands = {};
  for (const name of ['check', 'setup'] as const) {
    // An older task does not say where a command came from, so one that it has counts as its own.
    const { folder, isOwn } = commandOptions?.[name] ?? { folder: '', isOwn: task[name] !== null };
    if (isOwn || given[name] !== undefined) own[name] = { command: given[name] ?? task[name], folder };
  }
  const where = { repo, top: commandOptions?.top ?? repo, folder: commandOptions?.folder ?? '' };
  return configure(where, own, settings, home).configured;
}

/** `a/b`, `a`, and the top. */
const listUpwards = (folder: string): string[] =>
  folder === '' || folder === '.' ? [''] : [folder, ...listUpwards(posix.dirname(folder))];
