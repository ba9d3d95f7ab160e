import type { TaskSummary } from '../../src/client/types.ts';

const UNDER_WAY = ['queued', 'working', 'checking'];

/** The task ended well and still has its worktree. The service decides whether it can really land. */
export const isReady = ({ state, reason, cleanup }: TaskSummary): boolean =>
  (state === 'verified' || (state === 'finished' && !reason)) && !cleanup?.worktree_removed;

/** Each task once, by heading. `followed` comes from the stream, and so is fresher than `listed`. */
export function groupTasks(followed: TaskSummary[], listed: TaskSummary[]): Record<string, TaskSummary[]> {
  const groups: Record<string, TaskSummary[]> = { 'Needs you': [], 'Ready to land': [], 'Under way': [], Ended: [] };
  for (const task of [...followed, ...listed.filter(({ id }) => !followed.some((each) => each.id === id))])
    groups[headingOf(task)]?.push(task);
  return groups;
}

function headingOf(task: TaskSummary): string {
  if (task.state === 'blocked') return 'Needs you';
  if (isReady(task)) return 'Ready to land';
  return UNDER_WAY.includes(task.state) ? 'Under way' : 'Ended';
}
