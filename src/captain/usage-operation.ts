import * as z from 'zod';
import { addCounts, NO_USAGE, type Usage, usageSchema, withTotal } from '../census/tokens.ts';
import { dayOf } from '../core/ids.ts';
import { limits } from '../core/limits.ts';
import { query } from '../core/operations.ts';
import type { TaskStore } from '../work/tasks/task-store.ts';
import { type Spending, wakeSpendingSchema } from './spending.ts';
import type { Wakes } from './wakes/wakes.ts';

const MAX_ROWS = 200;

const both = { captain: usageSchema, agents: usageSchema };

export function usageOperation(spending: Spending, tasks: TaskStore, wakes: Wakes) {
  return query({
    summary: "The captain's tokens and cost by day, by wake and by task, beside the agents' own.",
    grant: 'read',
    input: z.strictObject({ days: z.int().min(1).max(limits.retentionDays).default(7) }),
    output: z.object({
      total: z.object(both),
      budget: z
        .object({ used: z.number(), limit: z.number() })
        .describe('Today, in turns that the owner did not start'),
      wakes_waiting: z.int(),
      days: z.array(z.object({ day: z.string(), ...both, woken: usageSchema.describe("The wakes' part of captain") })),
      wakes: z.array(wakeSpendingSchema),
      tasks: z.array(z.object({ id: z.string(), title: z.string(), state: z.string(), ...both })),
      omitted: z.object({ wakes: z.int(), tasks: z.int() }).describe('Older rows that the lists leave out'),
    }),
    run({ days }) {
      const since = new Date();
      since.setDate(since.getDate() - days + 1);
      since.setHours(0, 0, 0, 0);
      const firstDay = dayOf(since.getTime());
      const captain = spending.daily.list('captain', firstDay);
      const woken = spending.daily.list('woken', firstDay);
      const agents = spending.daily.list('agents', firstDay);
      const newestFirst = [...new Set([...captain.keys(), ...agents.keys()])].sort().reverse();
      const recent = tasks.listTokensSince(since.getTime(), MAX_ROWS);
      return {
        total: { captain: addUp(captain), agents: addUp(agents) },
        budget: spending.budget,
        wakes_waiting: wakes.count(),
        days: newestFirst.map((day) => ({
          day,
          captain: captain.get(day) ?? NO_USAGE,
          woken: woken.get(day) ?? NO_USAGE,
          agents: agents.get(day) ?? NO_USAGE,
        })),
        wakes: spending.listWakes(firstDay, MAX_ROWS),
        tasks: recent.tasks.map(({ tokens, ...task }) => ({
          ...task,
          captain: addUp(spending.daily.list(`for ${task.id}`, firstDay)),
          agents: withTotal(tokens),
        })),
        omitted: { wakes: Math.max(spending.countWakes(firstDay) - MAX_ROWS, 0), tasks: recent.omitted },
      };
    },
  });
}

const addUp = (days: Map<string, Usage>): Usage => [...days.values()].reduce(addCounts, NO_USAGE);
