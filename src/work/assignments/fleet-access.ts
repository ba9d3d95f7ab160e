import type { Census } from '../../census/census.ts';
import type { CensusSource } from '../../census/source.ts';
import type { Topic } from '../../core/topic.ts';
import type { Decisions } from '../../decisions/decisions.ts';
import type { DialogDecisions } from '../../decisions/dialogs.ts';
import type { PromptSender } from '../../delivery/prompt-sender.ts';
import type { Worktree } from '../worktrees/worktree.ts';

/** What it takes to see agents and talk to them. `activity` fires when a prompt, a decision or the census has changed. */
export type FleetAccess = {
  census: Census;
  sender: PromptSender;
  decisions: Decisions;
  dialogs: DialogDecisions;
  activity: Topic;
};

/** The herdr session for an agent in this worktree, freshly checked. Throws if it cannot be seen. */
export const verifySession = async ({ census }: FleetAccess, { machine }: Worktree): Promise<CensusSource> =>
  census.requireMachine(machine?.id).requireSource();
