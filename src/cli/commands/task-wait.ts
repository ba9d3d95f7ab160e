import { callAcrossRestarts } from '../../client/restarts.ts';
import type { TaskReport } from '../../client/types.ts';
import { ClankieError } from '../../core/errors.ts';
import type { Invocation } from '../command.ts';
import { startTimeout } from '../input.ts';
import { showProgress } from '../progress.ts';

const DEFAULT_WAIT_SECONDS = 86_400;
const SUCCESS_STATES = ['verified', 'finished', 'landed'];

/** The ids, each once. With several, an unknown id is refused before any task is touched. */
export async function readIds({ words, client }: Invocation): Promise<string[]> {
  // An unset shell variable must not exit 0.
  if (words.includes('')) throw new ClankieError('usage', 'ID is empty.');
  const ids = [...new Set(words)];
  if (ids.length > 1) for (const id of ids) await client.call('task.show', { id });
  return ids;
}

/** Waits for the named tasks or, with none, for all that are open or have an unhandled failure. */
export async function waitForTasks(invocation: Invocation): Promise<TaskReport[]> {
  const { words, client } = invocation;
  const secondsLeft = startTimeout(invocation, DEFAULT_WAIT_SECONDS);
  const ids = words.length > 0 ? await readIds(invocation) : (await client.call('task.outstanding', {})).ids;
  const tasks: TaskReport[] = [];
  for (const id of ids) {
    const ended = callAcrossRestarts(() => client.call('task.wait', { id, timeout: secondsLeft() }, { waitMs: 0 }));
    const count = ids.length > 1 ? `, ${tasks.length + 1} of ${ids.length}` : '';
    tasks.push(await showProgress(() => `Waiting for ${id}${count}. Ctrl+C ends only the wait.`, ended));
  }
  return tasks;
}

export const hasSucceeded = ({ state, reason }: TaskReport): boolean =>
  SUCCESS_STATES.includes(state) && reason !== 'changed';
