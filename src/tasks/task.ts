import type { Source } from '../agents/kind.ts';
import { NO_TOKENS, type Tokens } from '../census/tokens.ts';
import type { Failure } from '../core/errors.ts';
import type { Bookmark } from '../delivery/follow.ts';
import type { Pin } from '../delivery/prompt.ts';
import type { CommandResult } from '../hosts/runner.ts';
import type { Cargo } from './cargo.ts';
import type { CommandOptions } from './command-options.ts';
import type { Acceptances, Concern } from './concerns/concern.ts';
import type { Changes } from './git/changes.ts';
import type { Litter } from './git/stamps.ts';
import type { Lineage } from './lineage.ts';
import type { Survivor } from './processes.ts';

export const STATES = [
  'queued',
  'working',
  'blocked',
  'checking',
  'verified',
  'finished',
  'failed',
  'cancelled',
  'landed',
] as const;

export const FAILURES = [
  'check_failed',
  'exited',
  'never_started',
  'interrupted',
  'provider_error',
  'replaced',
  'gave_up',
  'deadline',
  'dependency_failed',
  'machine_removed',
] as const;

const HOLDS = ['dialog', 'prompt_held', 'delivery_unknown'] as const;

export const REASONS = [
  ...FAILURES,
  ...HOLDS,
  'question',
  'concerns',
  'rate_limited',
  'landing',
  'machine_unreachable',
  'no_changes',
  'changed',
] as const;

export type State = (typeof STATES)[number];
export type FailureReason = (typeof FAILURES)[number];
export type Reason = (typeof REASONS)[number];

/** What is to be done next. It is stored first, and each can be begun again from its start after a crash. */
export type Step =
  | 'waiting'
  | 'preparing'
  | 'setting_up'
  | 'finding_agent'
  | 'opening'
  | 'launching'
  | 'starting'
  | 'telling'
  | 'listening'
  | 'asking'
  | 'resting'
  | 'checking'
  | 'landing'
  | 'cleaning'
  | 'settled';

/** Another machine that a task is on, with Clankie's repository and attic there. */
export type Outpost = { id: string; label: string; repo: string; attic: string };

/** What was asked for. Only a caller changes it, by an edit or a resume, so nothing that an agent edits can. */
export type Order = {
  id: string;
  title: string;
  brief: string;
  repo: string;
  base: string;
  branch: string;
  /** Missing for this computer. Otherwise `worktree` is a path there, and `repo` is still one here. */
  machine?: Outpost;
  worktree: string;
  kind: string;
  args: string[];
  check: string | null;
  setup: string | null;
  /** Missing in older tasks, whose commands are their own and run at the top. */
  commandOptions?: CommandOptions;
  commandSeconds: number;
  mayTrust: boolean;
  retries: number;
  after: string[];
  deadlineMs: number;
  /** The conversation that added it, and is woken for it. */
  conversation: string | null;
  /** Times are milliseconds since the epoch. */
  createdAt: number;
};

export type Ending = {
  /** `blocked` is for concerns: the agent's part is over, and the owner has the last word. */
  state: 'verified' | 'finished' | 'blocked' | 'failed' | 'cancelled' | 'landed';
  reason: Reason | null;
  detail: string | null;
  at: number;
  /** Whoever would be told has caused it. */
  isQuiet?: boolean;
};

export type Landing = {
  phase: 'asked' | 'begun' | 'merging' | 'forwarding' | 'over';
  asPullRequest: boolean;
  /** Nobody waits for the reply, so how it ends is news. */
  isUnattended: boolean;
  cargo: Cargo;
  /** The task's commit when the landing was asked for. Missing in older tasks. */
  approved?: string;
  /** The commit that was made to bring the task up to date, until its check has passed. */
  made?: string;
  at: number;
};

export type Check = CommandResult & { commit: string };

export type Task = Order & {
  step: Step;
  /** Where it goes when it leaves the queue. */
  goal: Step;
  /** Rises when a command overrules the step that is running. */
  epoch: number;
  ending: Ending | null;
  hold: { reason: (typeof HOLDS)[number]; about: string } | null;
  /** Its machine cannot be reached. Once that `isLong`, somebody is told. */
  outage?: { since: number; isLong: boolean };
  /** The time that has counted toward the deadline, and since when it counts now. */
  clock: { spentMs: number; since: number | null };
  retriesLeft: number;

  start: string | null;
  /** These two are missing until it has a worktree, and in older tasks. */
  baseCommits?: Lineage['baseCommits'];
  builtOn?: Lineage['builtOn'];
  gitFolder: string | null;
  /** Its worktree is being made, and may still lack its submodules, hooks or keys. */
  isIncomplete?: boolean;
  isSetUp: boolean;
  setupResult: CommandResult | null;
  /** The command that may be running, and what was uncommitted when it began. */
  running: { what: 'setup' | 'check'; had: string[] } | null;
  litter: Litter;
  /** The part of the litter that the check may need. */
  setupFiles: string[];
  /** The ignored files and folders that the set-up or the check made, and those that they did not. */
  ignored: string[];
  strays: string[];

  launches: number;
  /** A command has asked for more work, so an agent that is gone may be started again. */
  mayLaunch: boolean;
  /** Its agent does not take the arguments that Clankie adds, as an older version may not. */
  refusesAddedArgs?: true;
  pane: { session: string; paneId: string; terminalId: string } | null;
  /** Since when its agent has been starting, with no dialog in the way. */
  startingSince?: number;
  pin: Pin | null;
  source: Source | null;
  screen: string | null;

  isBriefed: boolean;
  /** What the agent is told next. */
  outbox: string[];
  /** What the last prompt took from the outbox, in case it did not arrive. */
  sent: string[];
  /** The prompt whose turn is followed. Without one, it is whatever turn comes after `heard`. */
  promptId: string | null;
  heard: Bookmark;
  answer: string | null;
  isEndingUnstated: boolean;
  /** It outlasts the agent that asked it. */
  hasOpenQuestion: boolean;
  rest: { count: number; until: number | null };
  tokens: Tokens;

  commit: string | null;
  /** Clankie has made a commit of what the agent left. */
  isSweptUp: boolean;
  changes: Changes | null;
  checked: Check | null;
  /** Those of `commit`, accepted or not. Missing until it has been scanned. */
  concerns?: Concern[];
  accepted?: Acceptances;
  /** The last commit whose concerns went to the agent. */
  questioned?: string;
  landing: Landing | null;
  /** Why the last landing did not happen. */
  refusal: Failure | null;
  /** The last conversation that wanted it landed. It is woken as well. */
  askedBy: string | null;
  pushed: string | null;
  pullRequest: string | null;
  /** The commit that the pull request's description is about. */
  described?: string;
  cleanup: { isPaneClosed: boolean; isWorktreeRemoved: boolean; why: string | null } | null;
  /** What its clean-up moved to an archive in the attic, and what it deleted because it can be made again. */
  cleared?: { archive: string | null; archived: string[]; deleted: string[] };
  /** The processes that its last clean-up left running. */
  survivors?: Survivor[];
  /** The last news that was announced. */
  announced: string | null;
  updatedAt: number;
};

export type Move = (task: Task) => Task;

export const newTask = (order: Order): Task => ({
  ...order,
  step: 'waiting',
  goal: 'preparing',
  epoch: 0,
  ending: null,
  hold: null,
  clock: { spentMs: 0, since: null },
  retriesLeft: order.retries,
  start: null,
  gitFolder: null,
  isSetUp: false,
  setupResult: null,
  running: null,
  litter: {},
  setupFiles: [],
  ignored: [],
  strays: [],
  launches: 0,
  mayLaunch: true,
  pane: null,
  pin: null,
  source: null,
  screen: null,
  isBriefed: false,
  outbox: [],
  sent: [],
  promptId: null,
  heard: { at: 0, sequence: 0 },
  answer: null,
  isEndingUnstated: false,
  hasOpenQuestion: false,
  rest: { count: 0, until: null },
  tokens: NO_TOKENS,
  commit: null,
  isSweptUp: false,
  changes: null,
  checked: null,
  landing: null,
  refusal: null,
  askedBy: null,
  pushed: null,
  pullRequest: null,
  cleanup: null,
  announced: null,
  updatedAt: order.createdAt,
});
