import { limits } from '../core/limits.ts';
import { clipStart, oneLine } from '../core/text.ts';
import type { CommandResult } from '../hosts/runner.ts';
import { folderOf } from './command-options.ts';
import { type Concern, listConcerns } from './concerns/concern.ts';
import type { Task } from './task.ts';

// It spells no ending out whole, so that its echo on a screen cannot be taken for one.
const CLOSING = `End your last message with a line that is "TASK:" and then one of these:
DONE when the work is complete, QUESTION when you need an answer to go on (ask it above that line), or GIVE UP if it cannot be done.`;
const CLOSING_END = /cannot\W+be\W+done\./g;
const STATED = /\bTASK[*_`]*:[*_`\s]*(done|question|g[ia]ve[ _-]up)\b[*_`.!]*/gi;
const QUOTED_OUTPUT = limits.outputCharacters / 2;

const GO_ON = 'Your work on this task was cut off. Look at the state of the worktree, and carry on from there.';

/** The next prompt for a task's agent. */
export function writePrompt(task: Task): string {
  const { isBriefed, brief, branch, check, outbox } = task;
  const folder = task.commandOptions?.folder;
  const setting = [
    `You are in a Git worktree of your own, on the branch ${branch}. Work only here, and stay on that branch.`,
    'Commit your work if you can. Do not push it or merge it anywhere.',
    ...(folder ? [`The task was given in the folder ${folder}/, so its paths may start there.`] : []),
    ...(check ? [`It will be checked by running this${locateCheck(task) || ' here'}: ${check}`] : []),
  ];
  const opening = isBriefed ? [] : [brief, setting.join('\n')];
  return [...opening, ...(isBriefed && outbox.length === 0 ? [GO_ON] : outbox), CLOSING].join('\n\n');
}

const locateCheck = (task: Task) => (folderOf(task, 'check') ? ` in ${folderOf(task, 'check')}/` : '');

export type Stated = { ending: 'done' | 'question' | 'gave_up' | null; words: string | null };

/** Which of the three endings an answer states, and the answer without it. In doubt, it is not done. */
export function readEnding(answer: string | null): Stated {
  const all = [...(answer ?? '').matchAll(STATED)];
  const alone = all.filter(({ index, input }) =>
    /(^|\n)[^\p{L}\p{N}\n]*$/u.test(input.slice(Math.max(index - 20, 0), index)),
  );
  const stated = alone.length > 0 ? alone : all;
  const last = stated.findLast(([, word]) => word?.toLowerCase() !== 'done') ?? stated.at(-1);
  if (!answer || !last) return { ending: null, words: answer };
  const word = last[1]?.toLowerCase();
  const before = answer.slice(0, last.index).replace(/[*_`]{1,3}$/, '');
  const words = `${before.trimEnd()}${answer.slice(last.index + last[0].length)}`.trim();
  return { ending: word === 'done' || word === 'question' ? word : 'gave_up', words: words || null };
}

/** For an agent with no records: what its screen shows after the echo of the last prompt. */
export function answerOnScreen(screen: string): string | null {
  const echo = [...screen.matchAll(CLOSING_END)].at(-1);
  return screen.slice(echo ? echo.index + echo[0].length : 0).trim() || null;
}

export function describeFailure({ exitCode, isLate, seconds }: CommandResult): string {
  if (isLate) return `was stopped at its time limit, after ${Math.round(seconds)} s`;
  return exitCode === null ? 'was killed' : `exited with ${exitCode}`;
}

export function writeCheckFailure(task: Task, result: CommandResult, when = ''): string {
  const output = clipStart(result.output.trim(), QUOTED_OUTPUT) || '(nothing)';
  return `The check ${describeFailure(result)}${when}. Find the cause and fix it. Do not weaken the check.
Command${locateCheck(task)}: ${task.check}
The end of its output:
${output}`;
}

export const writeConflict = (base: string, paths: string[]): string =>
  `Clankie began to merge ${base} into your branch, to land it. These files conflict: ${listPaths(paths)}
The merge is still in progress. Resolve the conflicts, keeping the intent of both sides. Do not abort it.`;

export const writeRefusal = (what: string, output: string): string =>
  `Git refused to ${what}. Fix the cause, and commit. Do not skip or change a hook.
Its output:
${output}`;

export const writeConcerns = (concerns: Concern[]): string =>
  `Your work cannot land as it is, because of these:
${listConcerns(concerns)}
For each, undo it, or say why the brief needs it, and the owner will decide. Do not repeat a secret in your answer.
Every commit of the branch would be published, so rewrite any commit of yours that holds one. To keep a file out of Git, ignore it and run git rm --cached on it.`;

/** The message of a commit that Clankie makes. `isLater` is for what changed during the check. */
export const writeSweepMessage = ({ id, title }: Task, isLater: boolean): string =>
  `${title}\n\nClankie committed what ${isLater ? `changed while ${id} was being checked` : `the agent of ${id} left uncommitted`}.\n`;

export const isSweepMessage = ({ id }: Task, message: string): boolean =>
  new RegExp(`^Clankie committed what .*${id}`, 'm').test(message);

export function listPaths(paths: string[], most = 20): string {
  const more = paths.length > most ? ` and ${paths.length - most} more` : '';
  return `${paths
    .slice(0, most)
    .map((path) => oneLine(path, 200))
    .join(', ')}${more}`;
}
