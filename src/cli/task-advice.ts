import type { TaskReport, TaskSummary } from '../client/types.ts';

type TaskStatus = Pick<TaskSummary, 'id' | 'state' | 'reason' | 'decision_id' | 'commit'> &
  Partial<Pick<TaskReport, 'setup'>>;

export function suggestNextCommand(status: TaskStatus): string | undefined {
  const { id, state, reason, decision_id, setup } = status;
  const task = (verb: string, more = '') => `\`clankie task ${verb} ${id}${more}\``;
  if (decision_id) return 'Next: `clankie decisions`.';
  if (state === 'queued' || state === 'working' || state === 'checking') return `Next: ${task('wait')}, or walk away.`;
  if (state === 'failed' && setup && setup.exit_code !== 0) {
    const credentials = 'A set-up gets no credential unless `clankie repo set DIR --setup-env NAME` names it.';
    return `Next: correct the set-up with ${task('edit', ' --setup CMD')}, or with \`clankie repo set\` if it came from there, then ${task('resume')}. ${credentials}`;
  }
  if (state === 'failed') return `Next: ${task('revise', ' TEXT')}, ${task('resume')} or ${task('cancel')}.`;
  if (reason === 'no_changes') return `Next: ${task('revise', ' TEXT')} or ${task('cancel')}.`;
  return isReadyToLand(status) ? `Next: ${task('diff')}, then ${formatLandCommand(status)}.` : undefined;
}

export const isReadyToLand = ({ state, reason }: TaskStatus): boolean =>
  (state === 'verified' || state === 'finished') && reason === null;

/** Names the commit, so that nothing newer than what was shown can land. */
export const formatLandCommand = ({ id, commit }: TaskStatus): string =>
  `\`clankie task land ${id} --commit ${commit?.slice(0, 7)}\``;
