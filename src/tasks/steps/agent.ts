import type { AgentRun } from '../../census/run.ts';
import { hasStirred } from '../../delivery/follow.ts';
import { isReplaced } from '../../delivery/sight.ts';
import type { Sight } from '../../delivery/transitions.ts';
import type { Move, Task } from '../task.ts';
import { followAgent } from '../transitions.ts';
import type { Fleet } from './step.ts';

/** With neither `run` nor `gone`, the agent cannot be seen just now. */
export type Whereabouts = { run?: AgentRun; gone?: NonNullable<Sight['gone']>['outcome']; obstacle?: string };

/** The task's own agent, freshly inspected, or what became of it. */
export async function findAgent({ courier }: Pick<Fleet, 'courier'>, { pin }: Pick<Task, 'pin'>): Promise<Whereabouts> {
  if (!pin) return { gone: 'exited' };
  const presence = await courier.locate(pin);
  if (!('run' in presence)) return { gone: presence.gone?.outcome, obstacle: presence.obstacle };
  const { run } = presence;
  return isReplaced(pin, run.session, run.records?.source?.conversation) ? { gone: 'replaced' } : { run };
}

/** The way back to listening, if the agent has done more since the turn that the task last heard. */
export function findStir({ courier }: Pick<Fleet, 'courier'>, task: Task, { run }: Whereabouts): Move | undefined {
  const prompt = courier.find(task.promptId);
  if (prompt && !prompt.ending) return followAgent(prompt.id);
  return run && hasStirred(run, task.heard) ? followAgent(null) : undefined;
}
