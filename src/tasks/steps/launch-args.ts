import { createHash } from 'node:crypto';
import { addedArgsFor, addsSince, argsFor, programOf } from '../../agents/launching.ts';
import type { Herdr } from '../../herdr/client.ts';
import type { Runner } from '../../hosts/runner.ts';
import type { Task } from '../task.ts';

const VERSION_SECONDS = 30;

/** The agent's arguments: the owner's, Clankie's own, and those that bring its conversation back. */
export async function findLaunchArgs(task: Task, runner: Runner, signal: AbortSignal): Promise<string[]> {
  const { kind, args, source, worktree } = task;
  const since = addsSince(kind);
  const asked = since && (await runner.shell(worktree, `${programOf(kind)} --version`, VERSION_SECONDS, signal));
  const isNewEnough = !asked || Number(/(\d+)\.\d+\.\d+/.exec(asked.output)?.[1]) >= since;
  return argsFor(kind, [...(isNewEnough ? addedTo(task) : []), ...args], source);
}

/** Whether an agent that has exited complained of an option that Clankie added. The command line shows it once. */
export async function refusesAddedArgs(herdr: Herdr, task: Task): Promise<boolean> {
  const [option] = addedTo(task);
  if (!option || !task.pane) return false;
  const shown = (await herdr.readScreen(task.pane.paneId)).text.replace(/\s/g, '');
  return shown.split(option.replace(/^-+/, '')).length > 2;
}

function addedTo({ id, createdAt, launches, kind, args, source, refusesAddedArgs }: Task): string[] {
  if (refusesAddedArgs) return [];
  const ids = { ofTask: uuidOf(`${id} ${createdAt}`), ofLaunch: uuidOf(`${id} ${createdAt} ${launches}`) };
  return addedArgsFor(kind, args, source ? undefined : ids);
}

/** The same UUID for the same text, so that it need not be stored. */
const uuidOf = (text: string): string =>
  createHash('sha256')
    .update(text)
    .digest('hex')
    .replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
