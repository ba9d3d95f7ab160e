import { callAcrossRestarts } from '../../client/restarts.ts';
import type { TaskReport } from '../../client/types.ts';
import { ClankieError } from '../../core/errors.ts';
import type { Invocation } from '../command.ts';
import { startTimeout } from '../input.ts';
import { showProgress } from '../progress.ts';

const DEFAULT_WAIT_SECONDS = 86_400;
const GOOD = ['verified', 'finished', 'landed'];

/** The tasks that the words name, each once. With several, a wrong id is refused before anything is done. */
export async function readIds({ words, client }: Invocation): Promise<string[]> {
  // A script whose variable is unset must not hear that all went well.
  if (words.includes('')) throw new ClankieError('usage', 'ID is empty.');
  const ids = [...new Set(words)];
  if (ids.length > 1) for (const id of ids) await client.call('task.show', { id });
  return ids;
}

/** Waits for the named tasks. With none, for those that are open or have failed and not been dealt with. */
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

export const hasSucceeded = ({ state, reason }: TaskReport): boolean => GOOD.includes(state) && reason !== 'changed';
