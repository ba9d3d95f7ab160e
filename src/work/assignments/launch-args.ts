import { createHash } from 'node:crypto';
import { addedArgsFor, addedArgsMinVersion, argsFor, programOf } from '../../agents/launching.ts';
import type { Herdr } from '../../herdr/client.ts';
import type { Runner } from '../../hosts/runner.ts';
import type { Assignment } from './assignment.ts';

const VERSION_SECONDS = 30;

/** The agent's arguments: the owner's, Clankie's own, and those that bring its conversation back. */
export async function findLaunchArgs(assignment: Assignment, folder: string, runner: Runner, signal: AbortSignal) {
  const { kind, args, records } = assignment;
  const since = addedArgsMinVersion(kind);
  const asked = since && (await runner.shell(folder, `${programOf(kind)} --version`, VERSION_SECONDS, signal));
  const isNewEnough = !asked || Number(/(\d+)\.\d+\.\d+/.exec(asked.output)?.[1]) >= since;
  return argsFor(kind, [...(isNewEnough ? listAddedArgs(assignment) : []), ...args], records);
}

/** Whether an agent that has exited complained of an option that Clankie added. The command line itself shows the option once. */
export async function refusesAddedArgs(herdr: Herdr, assignment: Assignment): Promise<boolean> {
  const [option] = listAddedArgs(assignment);
  if (!option || !assignment.pane) return false;
  const shown = (await herdr.readScreen(assignment.pane.paneId)).text.replace(/\s/g, '');
  return shown.split(option.replace(/^-+/, '')).length > 2;
}

function listAddedArgs({ name, createdAt, launches, kind, args, records, refusesAddedArgs }: Assignment): string[] {
  if (refusesAddedArgs) return [];
  const ids = { ofTask: uuidOf(`${name} ${createdAt}`), ofLaunch: uuidOf(`${name} ${createdAt} ${launches}`) };
  return addedArgsFor(kind, args, records ? undefined : ids);
}

/** The same UUID for the same text, so that it need not be stored. */
const uuidOf = (text: string): string =>
  createHash('sha256')
    .update(text)
    .digest('hex')
    .replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
