import { limits } from '../../core/limits.ts';
import { clipStart } from '../../core/text.ts';
import { listPaths } from '../../git/paths.ts';
import { type CheckResult, describeFailure } from '../checks/check.ts';
import { type Concern, formatConcerns } from '../checks/concerns/concern.ts';
import type { Task } from './task.ts';

// What a task tells its agent.

export function writeBriefing(task: Task): string {
  const { folder, check } = task.config;
  return [
    `${task.brief}\n`,
    `You are in a Git worktree of your own, on the branch ${task.worktree.branch}. Work only here, and stay on that branch.`,
    'Commit your work if you can. Do not push it or merge it anywhere.',
    ...(folder ? [`The task was given in the folder ${folder}/, so its paths may start there.`] : []),
    ...(check.command ? [`It will be checked by running this${locateCheck(task) || ' here'}: ${check.command}`] : []),
  ].join('\n');
}

const locateCheck = ({ config: { check } }: Task) => (check.folder ? ` in ${check.folder}/` : '');

export const writeCheckFailure = (task: Task, check: CheckResult, when = ''): string =>
  `The check ${describeFailure(check)}${when}. Find the cause and fix it. Do not weaken the check.
Command${locateCheck(task)}: ${check.command}
The end of its output:
${clipStart(check.output.trim(), limits.outputCharacters / 2) || '(nothing)'}`;

export const writeConflict = (base: string, paths: string[]): string =>
  `Clankie began to merge ${base} into your branch, to land it. These files conflict: ${listPaths(paths)}
The merge is still in progress. Resolve the conflicts, keeping the intent of both sides. Do not abort it.`;

export const writeConcerns = (concerns: Concern[]): string =>
  `Your work cannot land as it is, because of these:
${formatConcerns(concerns)}
For each, undo it, or say why the brief needs it, and the owner will decide. Do not repeat a secret in your answer.
Every commit of the branch would be published, so rewrite any commit of yours that holds one. To keep a file out of Git, ignore it and run git rm --cached on it.`;
