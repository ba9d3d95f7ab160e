/** An agent's own statuses and a task's states, in the order of who needs the owner most. */
export const AGENT_STATES = [
  'blocked',
  'failed',
  'verified',
  'finished',
  'done',
  'checking',
  'working',
  'queued',
  'idle',
  'landed',
  'cancelled',
  'unknown',
] as const;

export type AgentState = (typeof AGENT_STATES)[number];

type AgentStatuses = { status: AgentState; task?: { state: AgentState } };

/** The state to show for an agent. A task's agent shows its task's state, since "done" only means that a turn ended. */
export function stateOf({ status, task }: AgentStatuses): AgentState {
  if (!task || status === 'blocked') return status;
  const isReused = status === 'working' && (task.state === 'landed' || task.state === 'cancelled');
  return isReused ? status : task.state;
}

export const needsOwner = (agent: AgentStatuses): boolean =>
  AGENT_STATES.indexOf(stateOf(agent)) <= AGENT_STATES.indexOf('done');

/** How many agents are in each state that occurs, the most urgent first. */
export function countByState(agents: AgentStatuses[]): [AgentState, number][] {
  const counts = new Map(AGENT_STATES.map((state) => [state, 0]));
  for (const state of agents.map(stateOf)) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].filter(([, count]) => count > 0);
}

export const describeCounts = (agents: AgentStatuses[], separator = ', '): string =>
  countByState(agents)
    .map(([state, count]) => `${count} ${state}`)
    .join(separator);
