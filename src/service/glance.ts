import * as z from 'zod';
import { fleetSchema } from '../census/fleet.ts';
import { limits } from '../core/limits.ts';
import { noInput, query } from '../core/operations.ts';
import { decisionSchema, toPublicDecision } from '../decisions/decisions.ts';
import type { FleetAccess } from '../work/assignments/fleet-access.ts';
import { taskSchema } from '../work/tasks/report.ts';
import { hasGoodResult } from '../work/tasks/status.ts';
import type { TaskService } from '../work/tasks/task-service.ts';

/** For clients that poll. Unlike `task.list`, it starts no Git. */
export function glanceOperation(fleet: FleetAccess, taskService: TaskService, countUnread: () => Promise<number>) {
  return query({
    summary: 'Decisions, agents, and open and recent tasks, as last seen. It is cheap.',
    grant: 'read',
    input: noInput,
    output: z.object({
      decisions: z.array(decisionSchema),
      fleet: fleetSchema,
      tasks: z.array(taskSchema),
      unread: z.int().describe('Items in the inbox'),
    }),
    async run() {
      const unread = await countUnread();
      const { tasks } = taskService;
      const open = tasks.active.filter(({ ending }) => !ending);
      // A task that can still be landed is listed however old it is.
      const recent = [...tasks.list(limits.menuItems), ...tasks.active.filter(hasGoodResult).reverse()];
      const unique = [...new Map(recent.map((task) => [task.id, task])).values()];
      const ended = unique.filter(({ ending }) => ending && ending.state !== 'landed' && ending.state !== 'cancelled');
      return {
        decisions: fleet.decisions.list().map(toPublicDecision),
        fleet: fleet.census.current(),
        tasks: taskService.summarise([...open, ...ended]),
        unread,
      };
    },
  });
}
