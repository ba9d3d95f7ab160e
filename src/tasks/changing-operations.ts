import * as z from 'zod';
import { type Caller, requireGrant } from '../core/callers.ts';
import { ClankieError } from '../core/errors.ts';
import type { Journal } from '../core/journal.ts';
import { limits } from '../core/limits.ts';
import { type Call, change, noInput } from '../core/operations.ts';
import { weighCargo } from './cargo.ts';
import type { CommandName } from './command-options.ts';
import { adopt, cancel, clean, edit, land, requireLandable, resume, revise } from './commands.ts';
import type { Desk } from './desk.ts';
import { refuseOverwrite } from './git/forward.ts';
import { commandSchema, orderSchema, requireWords } from './order.ts';
import { refuseLanding } from './outages.ts';
import { taskId } from './reading-operations.ts';
import { taskSchema } from './report.ts';
import type { Configured } from './repository-settings.ts';
import type { Sites } from './sites/sites.ts';
import { type Move, newTask, type Order, type Task } from './task.ts';

// With herdr away, a clean-up waits for it, and the reply does not.
const CLEANING_SECONDS = 20;

const landingSchema = taskId.extend({
  pr: z.boolean().default(false),
  commit: z
    .string()
    .regex(/^[\da-f]{7,64}$/i, 'a commit is 7 or more hexadecimal digits')
    .optional()
    .describe('The commit that you saw. Any other is refused'),
});

type Parts = {
  desk: Desk;
  sites: Sites;
  journal: Journal;
  mayCaptainLand(): boolean;
  /** The task's commands as the settings have them now, with those in `given` in their place. */
  reconfigure(task: Task, given?: Partial<Record<CommandName, string>>): Configured;
  takeOrder(input: z.output<typeof orderSchema>, caller: Caller): Promise<Order>;
};

/** The operations that change tasks. Each only stores what is wanted: the foreman does it. */
export function changingOperations({ desk, sites, journal, mayCaptainLand, reconfigure, takeOrder }: Parts) {
  const { tasks, drift, flags } = desk;
  const replying = {
    grant: 'agents' as const,
    output: taskSchema.extend({ replayed: z.boolean() }),
    respond: (id: string, { replayed }: { replayed: boolean }) => ({ ...desk.summaryOf(id), replayed }),
  };
  const moving = async (id: string, move: Move) => {
    await drift.refresh(id);
    return { commit: () => tasks.update(id, move).id };
  };
  // What the owner corrected in the settings after a task ended applies when it goes on.
  const reopening = (id: string, move: Move) =>
    moving(id, (task) => (task.ending ? adopt(move(task), reconfigure(task)) : move(task)));
  const afterCleaning = async (id: string, { signal, replayed }: Pick<Call, 'signal'> & { replayed: boolean }) => {
    await desk.await(id, CLEANING_SECONDS, signal, ({ step, outage }) => step !== 'cleaning' || outage !== undefined);
    return replying.respond(id, { replayed });
  };
  async function planLanding({ id, pr, commit }: z.output<typeof landingSchema>, caller: Caller, isAllowed: boolean) {
    const task = await drift.refresh(id);
    const isUnderWay = task.step === 'landing' && task.landing?.asPullRequest === pr;
    if (isUnderWay || (task.ending?.state === 'landed' && !pr)) {
      // A landing moves the task's commit when it merges the base in.
      requireCommit(task, commit, [task.landing?.approved, task.commit]);
      return { commit: () => id };
    }
    requireLandable(task);
    requireCommit(task, commit);
    const approved = task.commit ?? undefined;
    if (sites.isRemoved(task)) throw refuseLanding(task);
    const repo = sites.of(task).home;
    if (!pr) await refuseOverwrite(repo, task.base, task.commit ?? '', task.changes?.from);
    const cargo = await weighCargo(repo, task, (each) => tasks.find(each));
    const wish = {
      asPullRequest: pr,
      isUnattended: !isAllowed || caller.turnId !== undefined,
      cargo,
      approved,
      at: Date.now(),
    };
    const asked = (now: Task) =>
      caller.conversation && caller.conversation !== now.askedBy ? { ...now, askedBy: caller.conversation } : now;
    const move: Move = (now) => {
      requireCommit(now, approved);
      return land(asked(now), wish, isAllowed);
    };
    return { commit: () => tasks.update(id, move).id };
  }
  const pausing = (paused: boolean) => ({
    input: noInput,
    output: z.object({ paused: z.boolean() }),
    plan: () => ({
      commit() {
        if (flags.isPaused !== paused) journal.append(paused ? 'service.paused' : 'service.unpaused', {});
        flags.set('paused', String(paused));
        return { paused };
      },
    }),
  });

  return {
    'task.add': change({
      ...replying,
      summary: 'Give work to a new agent in its own worktree. You are woken when it ends or is blocked: do not poll.',
      captainTool: 'task_add',
      input: orderSchema,
      async plan(input, { caller }) {
        const task = newTask(await takeOrder(input, caller));
        return {
          commit() {
            tasks.add(task);
            return task.id;
          },
        };
      },
    }),

    'task.revise': change({
      ...replying,
      summary: "Send a task's agent comments, or the answer to its question. The task is then checked again.",
      captainTool: 'task_revise',
      input: taskId.extend({ text: z.string() }),
      plan: ({ id, text }) => reopening(id, (task) => revise(task, requireWords(text, 'text'))),
    }),

    'task.resume': change({
      ...replying,
      summary: 'Go on with a task that failed, bringing its agent back if need be.',
      captainTool: 'task_resume',
      input: taskId,
      plan: ({ id }) => reopening(id, resume),
    }),

    'task.edit': change({
      ...replying,
      summary: "Replace a task's check or set-up. An empty one is none. A task that has a result is checked again.",
      input: taskId.extend({ check: commandSchema.optional(), setup: commandSchema.optional() }),
      plan({ id, ...given }, { caller }) {
        requireGrant(caller, 'shell', 'A check or set-up of your own');
        if (given.check === undefined && given.setup === undefined)
          throw new ClankieError('invalid_input', 'Give a check, a set-up or both.');
        return moving(id, (task) => edit(task, reconfigure(task, given)));
      },
    }),

    'task.cancel': change({
      ...replying,
      summary: 'End a task and close its pane. Its work is kept.',
      captainTool: 'task_cancel',
      input: taskId,
      plan: ({ id }, { caller }) => moving(id, (task) => cancel(task, Date.now(), caller.conversation)),
      respond: afterCleaning,
    }),

    'task.clean': change({
      ...replying,
      summary: 'Close the pane of a task that has ended, and remove its worktree if it holds no unmerged work.',
      input: taskId,
      plan: ({ id }) => moving(id, clean),
      respond: afterCleaning,
    }),

    'task.propose': change({
      ...replying,
      summary: 'Ask the owner to land a verified task on its base, or with pr to open a pull request.',
      captainTool: 'task_land',
      input: landingSchema,
      plan: (input, { caller }) => planLanding(input, caller, caller.turnId !== undefined && mayCaptainLand()),
    }),

    'task.land': change({
      ...replying,
      summary: 'Bring a task up to date with its base, check that, and fast-forward. With pr, open a pull request.',
      grant: 'approve',
      input: landingSchema,
      // Leave to answer dialogs is no leave to land.
      plan: (input, { caller }) => planLanding(input, caller, caller.turnId === undefined || mayCaptainLand()),
      async respond(id: string, { caller, signal, replayed }) {
        if (caller.turnId) return replying.respond(id, { replayed });
        const { refusal } = await desk.await(id, limits.waitSeconds, signal, ({ step }) => step !== 'landing');
        if (refusal) throw ClankieError.from({ ...refusal, task_id: id });
        return afterCleaning(id, { signal, replayed });
      },
    }),

    pause: change({ ...pausing(true), summary: 'Hold queued tasks and wakes. What runs goes on.', grant: 'agents' }),
    unpause: change({ ...pausing(false), summary: 'Let queued tasks and wakes go again.', grant: 'approve' }),
  };
}

/** Throws unless the commit that the caller saw, which may be abbreviated, is one of the task's. */
function requireCommit(task: Task, seen: string | undefined, own: (string | null | undefined)[] = [task.commit]): void {
  if (seen === undefined || own.some((commit) => commit?.startsWith(seen.toLowerCase()))) return;
  throw new ClankieError('task_not_ready', 'This task has changed since you saw it.', {
    hint: 'Read its changes again, and then land it.',
    commit: task.commit,
  });
}
