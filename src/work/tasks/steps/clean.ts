import type { FleetAccess } from '../../assignments/fleet-access.ts';
import { closeOwnPane } from '../../assignments/own-pane.ts';
import { recordGeneratedFiles } from '../../checks/run-command.ts';
import { endTaskProcesses } from '../../worktrees/processes.ts';
import { removeWorktree } from '../../worktrees/remove.ts';
import type { TaskEvent } from '../events.ts';
import type { WorkContext } from './context.ts';

/** Closes the task's own pane, and removes its worktree and branch if no work would go with them. */
export async function clean({ read, worktree }: WorkContext, fleet: FleetAccess): Promise<TaskEvent> {
  await recordGeneratedFiles(worktree);
  const { author, ending, submission } = read();
  const openPane = await closeOwnPane(fleet, author, worktree.read(), ending?.state === 'cancelled');
  const survivors = openPane ? [] : await endTaskProcesses(worktree.host, author.kind);
  const landed = ending?.state === 'landed' ? submission?.commit : undefined;
  const whyKept = openPane?.why ?? (await removeWorktree(worktree, landed)) ?? null;
  return { type: 'cleaned', survivors, cleanup: { isPaneClosed: !openPane, isRemoved: !whyKept, whyKept } };
}
