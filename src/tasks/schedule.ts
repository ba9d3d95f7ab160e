import { describeState } from '../core/task-words.ts';
import { isGood, isRunning, statusOf } from './status.ts';
import type { Task } from './task.ts';

export type Room = { isPaused: boolean; isReachable(task: Task): boolean; maxRunning: number };
export type Verdict = { go: true } | { wait: string } | { doomed: string };

/** What becomes of each queued task now. The oldest go first, and one that must wait holds up no other. */
export function schedule(tasks: Task[], find: (id: string) => Task | undefined, room: Room): Map<string, Verdict> {
  // Each machine has its own places, so the tasks that one holds up keep none from another.
  const running = Map.groupBy(tasks.filter(isRunning), ({ machine }) => machine?.id);
  const limited = new Set(tasks.flatMap(({ step, kind, outage }) => (step === 'resting' && !outage ? kind : [])));

  function judge(task: Task): Verdict {
    // Once it has a worktree, it has the commits of those that it follows.
    const earlier = (task.start ? [] : task.after).map((id) => ({ id, found: find(id) }));
    const bad = earlier.find(
      ({ found }) => !found || (!isUndecided(found) && !isGood(found) && found.ending?.state !== 'landed'),
    );
    if (bad) return { doomed: `It follows ${bad.id}, which ${describe(bad.found)}.` };
    const open = earlier.filter(({ found }) => found && (isUndecided(found) || found.step === 'landing'));
    if (open.length > 0) return { wait: `It waits for ${open.map(({ id }) => id).join(', ')}.` };
    if (room.isPaused) return { wait: 'Clankie is paused.' };
    if (!room.isReachable(task)) return { wait: `${task.machine?.label ?? 'herdr'} cannot be reached.` };
    if (limited.has(task.kind)) return { wait: `Another ${task.kind} agent is waiting out a rate limit.` };
    const there = running.get(task.machine?.id) ?? [];
    if (there.length >= room.maxRunning)
      return { wait: `tasks.maxRunning is ${room.maxRunning}, and that many are running.` };
    running.set(task.machine?.id, [...there, task]);
    return { go: true };
  }

  return new Map(tasks.filter(({ step }) => step === 'waiting').map((task) => [task.id, judge(task)]));
}

const isUndecided = (task: Task) => !task.ending || statusOf(task).state === 'blocked';

const describe = (task: Task | undefined) => (task ? `is ${describeState(statusOf(task))}` : 'is gone');
