import * as z from 'zod';
import { type CommandRun, commandRunSchema } from '../worktrees/worktree.ts';

/** A command's result on one commit. It is a row of `checks`, which is replaced or deleted but never edited. */
export const checkSchema = commandRunSchema.extend({ commit: z.string() });

export type CheckResult = z.infer<typeof checkSchema>;

export const hasPassed = ({ exitCode }: CommandRun): boolean => exitCode === 0;

export function describeFailure({ exitCode, isTimedOut, seconds }: CommandRun): string {
  if (isTimedOut) return `was stopped at its time limit, after ${Math.round(seconds)} s`;
  return exitCode === null ? 'was killed' : `exited with ${exitCode}`;
}
