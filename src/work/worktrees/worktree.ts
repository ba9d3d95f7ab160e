import * as z from 'zod';

const paths = z.array(z.string());

/** One run of a set-up or a check. `exitCode` is null for a command that was killed. */
export const commandRunSchema = z.object({
  command: z.string(),
  exitCode: z.int().nullable(),
  output: z.string(),
  isTimedOut: z.boolean(),
  seconds: z.number(),
});

/** Another machine, with the repository and the archive folder that Clankie keeps there. */
const remoteHostSchema = z.object({ id: z.string(), label: z.string(), repo: z.string(), archiveFolder: z.string() });

const cleanupSchema = z.object({ isPaneClosed: z.boolean(), isRemoved: z.boolean(), whyKept: z.string().nullable() });

/** A task's branch and folder. It is a row of `worktrees`. */
export const worktreeSchema = z.object({
  /** The owner's repository, which is always on this computer. */
  repo: z.string(),
  base: z.string(),
  branch: z.string(),
  /** Null for this computer. Otherwise `path` is on that machine. */
  machine: remoteHostSchema.nullable(),
  path: z.string(),
  /** The commit that the branch began at, and the worktree's own Git folder. Null until both exist. */
  created: z.object({ start: z.string(), gitFolder: z.string() }).nullable(),
  /** It is being made, and may still lack its submodules, hooks or keys. */
  isIncomplete: z.boolean(),
  /** Commits that it took from its base, or from tasks that have landed. A landing restores none that the base has lost. */
  baseCommits: z.array(z.string()),
  /** Commits that it took from tasks that have not landed. They land with it. */
  builtOn: z.array(z.object({ id: z.string(), commit: z.string() })),

  isSetUp: z.boolean(),
  setupRun: commandRunSchema.nullable(),
  /** The command that may be running, and the files that were uncommitted when it began. */
  running: z.object({ name: z.enum(['setup', 'check']), dirtyBefore: paths }).nullable(),
  /** Untracked files that the set-up or the check made, each with its stamp. One that has changed since is work. */
  generatedFiles: z.record(z.string(), z.string()),
  /** Those of them that the set-up made, which the check may need. */
  setupFiles: paths,
  /** Ignored files and folders that the set-up or the check made. */
  generatedIgnored: paths,
  /** The other ignored ones, which may hold somebody's work. */
  ignoredFiles: paths,

  cleanup: cleanupSchema.nullable(),
  /** What a clean-up moved to an archive, and what it deleted because it can be made again. */
  leftovers: z.object({ archive: z.string().nullable(), archived: paths, deleted: paths }).nullable(),
  /** The processes that the last clean-up left running. */
  survivors: z.array(z.object({ pid: z.int(), name: z.string() })),
});

export type Worktree = z.infer<typeof worktreeSchema>;
export type RemoteHost = z.infer<typeof remoteHostSchema>;
export type CommandRun = z.infer<typeof commandRunSchema>;
export type WorktreeCleanup = z.infer<typeof cleanupSchema>;

export const newWorktree = (place: Pick<Worktree, 'repo' | 'base' | 'branch' | 'machine' | 'path'>): Worktree => ({
  ...place,
  created: null,
  isIncomplete: false,
  baseCommits: [],
  builtOn: [],
  isSetUp: false,
  setupRun: null,
  running: null,
  generatedFiles: {},
  setupFiles: [],
  generatedIgnored: [],
  ignoredFiles: [],
  cleanup: null,
  leftovers: null,
  survivors: [],
});

export const addBaseCommits = (worktree: Worktree, commits: string[]): Worktree => ({
  ...worktree,
  baseCommits: [...new Set([...worktree.baseCommits, ...commits])],
});
