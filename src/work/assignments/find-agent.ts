import { hasNewActivity } from '../../census/bookmark.ts';
import type { AgentRun } from '../../census/run.ts';
import { isReplaced } from '../../delivery/observation.ts';
import type { AgentIdentity } from '../../delivery/prompt.ts';
import type { Assignment } from './assignment.ts';
import type { AgentLoss, AssignmentEvent } from './context.ts';
import type { FleetAccess } from './fleet-access.ts';

/** With neither `run` nor `gone`, the agent cannot be seen just now. */
export type AgentLocation = { run?: AgentRun; gone?: AgentLoss; obstacle?: string };

/** The agent, freshly inspected, or what became of it. */
export async function findAgent(
  { courier }: Pick<FleetAccess, 'courier'>,
  identity: AgentIdentity | null,
): Promise<AgentLocation> {
  if (!identity) return { gone: 'exited' };
  const presence = await courier.locate(identity);
  if (!('run' in presence)) return { gone: presence.gone?.outcome, obstacle: presence.obstacle };
  const { run } = presence;
  return isReplaced(identity, run.session, run.records?.source?.conversation) ? { gone: 'replaced' } : { run };
}

/** Gives an event if the agent has done more since the end of its last known turn. */
export function findContinuation(
  { courier }: Pick<FleetAccess, 'courier'>,
  { promptId, lastTurnEnd }: Assignment,
  { run }: AgentLocation,
): AssignmentEvent | undefined {
  const prompt = courier.find(promptId);
  if (prompt && !prompt.ending) return { type: 'agent_continued', promptId };
  return run && hasNewActivity(run, lastTurnEnd) ? { type: 'agent_continued', promptId: null } : undefined;
}
