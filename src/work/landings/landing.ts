import * as z from 'zod';
import { failureSchema } from '../../core/operations.ts';

/** All that a landing would put on the base: the task's own work, and that of unlanded tasks that it is built on. */
const contentsSchema = z.object({
  /** The commit of each of those tasks, by its id. */
  tasks: z.record(z.string(), z.string()),
  fileCount: z.int(),
  files: z.array(z.string()),
});

const requestSchema = z.object({
  /** `proposed` waits for the owner. `merging` changes the task's branch, and `forwarding` the base or the remote. */
  phase: z.enum(['proposed', 'started', 'merging', 'forwarding', 'over']),
  asPullRequest: z.boolean(),
  /** No caller waits for the reply, so the outcome is announced. */
  isUnattended: z.boolean(),
  contents: contentsSchema,
  /** The task's commit when the landing was asked for. */
  approvedCommit: z.string(),
  /** The commit that was made to bring the task up to date, until its check has passed. */
  madeCommit: z.string().nullable(),
  at: z.number(),
});

/** What has been done to land a task. It is a row of `landings`. */
export const landingSchema = z.object({
  /** The latest request for the task's present result. */
  request: requestSchema.nullable(),
  /** Why the last landing did not happen. */
  error: failureSchema.nullable(),
  /** The last conversation that asked for a landing. It is woken too. */
  askedBy: z.string().nullable(),
  pushedCommit: z.string().nullable(),
  /** `commit` is the one that the description vouches for, or null if the description is out of date. */
  pullRequest: z.object({ url: z.string(), commit: z.string().nullable() }).nullable(),
});

export type Landing = z.infer<typeof landingSchema>;
export type LandingRequest = z.infer<typeof requestSchema>;
export type LandingContents = z.infer<typeof contentsSchema>;

export const NO_LANDING: Landing = { request: null, error: null, askedBy: null, pushedCommit: null, pullRequest: null };
