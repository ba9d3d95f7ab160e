import type { ShellOptions } from '../hosts/runner.ts';
import { tagOf } from './processes.ts';

export type CommandName = 'check' | 'setup';

/** Where a task's check and set-up came from, and how each is run. Folders are relative to the top, which is ''. */
export type CommandOptions = Record<CommandName, CommandOption> & {
  /** The checkout that the task was added in, which may be a linked worktree. */
  top: string;
  /** The folder of that checkout that it was added in. */
  folder: string;
};

export type CommandOption = {
  folder: string;
  /** It was given with the task, so it does not follow the settings. */
  isOwn: boolean;
  /** The credentials that it gets, by name. */
  env: string[];
};

type Subject = { worktree: string; commandOptions?: CommandOptions };

export const folderOf = ({ commandOptions }: Subject, name: CommandName): string => commandOptions?.[name].folder ?? '';

export const shellOptionsOf = (task: Subject, name: CommandName): ShellOptions => ({
  folder: folderOf(task, name),
  keep: task.commandOptions?.[name].env,
  tag: tagOf(task),
});
