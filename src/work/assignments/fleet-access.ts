import type { Census } from '../../census/census.ts';
import type { Source } from '../../census/source.ts';
import type { Topic } from '../../core/topic.ts';
import type { Courier } from '../../delivery/courier.ts';
import type { Decisions } from '../../delivery/decisions.ts';
import type { Worktree } from '../worktrees/worktree.ts';

/** What it takes to see agents and talk to them. `activity` fires when a prompt, a decision or the census has changed. */
export type Fleet = { census: Census; courier: Courier; decisions: Decisions; stirred: Topic };

/** The herdr session for an agent in this worktree, freshly checked. Throws if it cannot be seen. */
export const verifySession = async ({ census }: Pick<Fleet, 'census'>, { machine }: Worktree): Promise<Source> =>
  census.requireStation(machine?.id).verify();
