import { hasNewActivity } from '../../census/bookmark.ts';
import type { AgentRun } from '../../census/run.ts';
import { sleep } from '../../core/waiting.ts';
import type { Assignment } from './assignment.ts';
import type { AgentTurn } from './context.ts';
import { readEnding } from './prompt-text.ts';

// Between the end of a command and the turn that it causes, an agent calls itself idle for a moment.
const SETTLE_MS = 400;

export const BACKGROUND_REMINDER =
  'You ended your turn while a command of yours was running in the background. If you need its result, wait for it without ending your turn.';

/**
 * An agent may end its turn to wait for a command that it started. Unless it has stated an ending, the task then
 * waits too, follows the turn that comes next, or reminds an agent that would otherwise wait for ever.
 */
export async function decideOnBackground(
  { outbox, sent }: Assignment,
  turn: AgentTurn,
  run: AgentRun,
  commandSeconds: number,
): Promise<'end' | 'wait' | 'follow' | 'remind'> {
  if (turn.outcome !== 'finished' || outbox.length > 0 || readEnding(turn.answer).ending) return 'end';
  await run.inspect();
  if (run.ownStatus === 'idle') await sleep(SETTLE_MS).then(() => run.inspect());
  if (run.outage) return 'wait';
  const latest = run.records?.turn;
  if (latest && hasNewActivity(run, turn.end)) return 'follow';

  const recorded = latest?.ending?.background;
  const willWake = run.ownStatus === 'background' || run.ownStatus === 'busy' || recorded === 'wakes';
  if (willWake && Date.now() - turn.end.at < commandSeconds * 1000) return 'wait';
  return (willWake || recorded) && !sent.includes(BACKGROUND_REMINDER) ? 'remind' : 'end';
}
