import { describeFailure } from '../messages.ts';
import { hasWorktree } from '../sites/site.ts';
import { fail, goTo } from '../transitions.ts';
import type { TaskShell } from './shell.ts';
import type { Doing } from './step.ts';

/** Runs a set-up that was changed after the agent had started, so that `checking` does not rest on the old one. */
export function setUpAgainBefore(shell: TaskShell, checking: Doing): Doing {
  return async (given, shift) => {
    if (!given.setup || given.isSetUp || !(await hasWorktree(shell.sites.of(given), given)))
      return checking(given, shift);
    const result = await shell.setUp(await shell.tidy(shift), shift);
    if (result.exitCode === 0) return goTo('checking', { isSetUp: true });
    return fail('check_failed', `No check ran: the set-up command ${describeFailure(result)}.`, { checked: null });
  };
}
