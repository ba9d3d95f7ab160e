import { hasNewActivity } from '../../census/bookmark.ts';
import type { AgentIdentity } from '../../census/identity.ts';
import { isReplaced } from '../../census/identity.ts';
import type { AgentRun } from '../../census/run.ts';
import { lookUpRun } from '../../census/run-lookup.ts';
import type { Assignment } from './assignment.ts';
import type { AgentLoss } from './context.ts';
import type { FleetAccess } from './fleet-access.ts';

/** With neither `run` nor `gone`, the agent cannot be seen just now. */
export type AgentLocation = { run?: AgentRun; gone?: AgentLoss; obstacle?: string };

/** The agent, freshly inspected, or what became of it. */
export async function findAgent({ census }: FleetAccess, identity: AgentIdentity | null): Promise<AgentLocation> {
  if (!identity) return { gone: 'exited' };
  const { run, gone, obstacle } = await lookUpRun(census, identity);
  if (!run) return { gone: gone?.outcome, obstacle };
  return isReplaced(identity, run.session, run.records?.source?.conversation) ? { gone: 'replaced' } : { run };
}

/** Gives an event if the agent has done more since the end of its last known turn. */
export function findContinuation({ sender }: FleetAccess, assignment: Assignment, { run }: AgentLocation) {
  const { promptId, lastTurnEnd } = assignment;
  const prompt = sender.find(promptId);
  if (prompt && !prompt.ending) return { type: 'agent_continued', promptId } as const;
  return run && hasNewActivity(run, lastTurnEnd) ? ({ type: 'agent_continued', promptId: null } as const) : undefined;
}
