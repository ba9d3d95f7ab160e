import * as z from 'zod';
import { limits } from '../core/limits.ts';
import { noInput, query, stream } from '../core/operations.ts';
import type { Desk } from './desk.ts';
import { readDiff, withholdSecrets } from './diff.ts';
import { reportSchema, taskSchema } from './report.ts';
import type { Sites } from './sites/sites.ts';
import { statusOf } from './status.ts';
import { STATES, type Task } from './task.ts';

const CAPTAINS_DIFF = 40_000;

export const taskId = z.strictObject({ id: z.string() });

/** The operations that look at tasks. */
export function readingOperations(desk: Desk, sites: Sites) {
  const { tasks, drift } = desk;
  return {
    'task.list': query({
      summary: 'The newest tasks.',
      grant: 'read',
      captainTool: 'tasks',
      input: z.strictObject({ state: z.enum(STATES).optional(), limit: z.int().min(1).max(1000).default(50) }),
      output: z.object({ tasks: z.array(taskSchema), total: z.int(), truncated: z.boolean() }),
      async run({ state, limit }) {
        await drift.refreshAll(tasks.listFollowed(limit, state));
        const total = tasks.count(state);
        return { tasks: desk.summarise(tasks.list(limit, state)), total, truncated: total > limit };
      },
    }),

    'task.outstanding': query({
      summary: 'Every task that is open, or ended badly and has not been resumed, cancelled or cleaned up.',
      grant: 'read',
      input: noInput,
      output: z.object({ ids: z.array(z.string()) }),
      async run() {
        await drift.refreshAll(tasks.followed);
        return { ids: tasks.listOutstanding() };
      },
    }),

    'task.show': query({
      summary: "A task's report: its agent's answer, its check and the files changed.",
      grant: 'read',
      captainTool: 'task_show',
      input: taskId,
      output: reportSchema,
      run: async ({ id }) => desk.report(await drift.refresh(id)),
    }),

    'task.wait': query({
      summary: 'Wait until a task has ended or is blocked. At the timeout it gives the task as it is.',
      grant: 'read',
      input: taskId.extend({ timeout: z.number().positive().max(limits.waitSeconds).default(limits.waitSeconds) }),
      output: reportSchema,
      async run({ id, timeout }, { signal }) {
        await drift.refresh(id);
        return desk.report(await desk.await(id, timeout, signal, isEndedOrBlocked));
      },
    }),

    'task.diff': query({
      summary: "A task's work as a patch.",
      grant: 'read',
      captainTool: 'task_diff',
      input: taskId,
      output: taskSchema.extend({
        diff: z.string(),
        truncated: z.boolean(),
        withheld: z.int().describe('Files left out because they look like secrets'),
      }),
      async run({ id }, { caller }) {
        const task = await drift.refresh(id);
        const { diff, truncated } = await readDiff(sites, task, caller.turnId ? CAPTAINS_DIFF : undefined);
        const shown = caller.grants.includes('shell') ? { diff, withheld: 0 } : withholdSecrets(diff);
        return { ...desk.summaryOf(id), ...shown, truncated };
      },
    }),

    'tasks.watch': stream({
      summary: 'The tasks that are open or ready to land, now and after each change.',
      grant: 'read',
      input: noInput,
      output: z.object({ tasks: z.array(taskSchema), paused: z.boolean() }),
      async watch(_, emit, { signal }) {
        const list = () => ({ tasks: desk.summarise(tasks.followed), paused: desk.flags.isPaused });
        while (!signal.aborted) await Promise.all([desk.changed.next(signal), emit(list())]);
      },
    }),
  };
}

const isEndedOrBlocked = (task: Task) =>
  (task.ending !== null && task.step !== 'landing') || statusOf(task).state === 'blocked';
