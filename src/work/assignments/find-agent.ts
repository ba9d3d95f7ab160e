import type { AgentRun } from '../../census/run.ts';
import { hasStirred } from '../../delivery/follow.ts';
import type { Pin } from '../../delivery/prompt.ts';
import { isReplaced } from '../../delivery/sight.ts';
import type { Assignment } from './assignment.ts';
import type { AgentLoss, AssignmentEvent } from './context.ts';
import type { Fleet } from './fleet-access.ts';

/** With neither `run` nor `gone`, the agent cannot be seen just now. */
export type AgentLocation = { run?: AgentRun; gone?: AgentLoss; obstacle?: string };

/** The agent, freshly inspected, or what became of it. */
export async function findAgent({ courier }: Pick<Fleet, 'courier'>, identity: Pin | null): Promise<AgentLocation> {
  if (!identity) return { gone: 'exited' };
  const presence = await courier.locate(identity);
  if (!('run' in presence)) return { gone: presence.gone?.outcome, obstacle: presence.obstacle };
  const { run } = presence;
  return isReplaced(identity, run.session, run.records?.source?.conversation) ? { gone: 'replaced' } : { run };
}

/** Gives an event if the agent has done more since the end of its last known turn. */
export function findContinuation(
  { courier }: Pick<Fleet, 'courier'>,
  { promptId, lastTurnEnd }: Assignment,
  { run }: AgentLocation,
): AssignmentEvent | undefined {
  const prompt = courier.find(promptId);
  if (prompt && !prompt.ending) return { type: 'agent_continued', promptId };
  return run && hasStirred(run, lastTurnEnd) ? { type: 'agent_continued', promptId: null } : undefined;
}
