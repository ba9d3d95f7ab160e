import * as z from 'zod';
import type { Host } from '../hosts/host.ts';

/** How to read one kind of coding agent. It keeps no state, and never changes a file. */
export type AgentKind = ScreenReader & RecordReader & { name: string };

export type ScreenReader = {
  /**
   * Reads the text of `pane.read` with `{ source: 'recent', format: 'ansi', lines: SCREEN_ROWS }`. `detection` has no
   * styles, without which a placeholder looks like a draft, and `visible` moves when the owner scrolls back.
   * Pure, and never throws.
   */
  readScreen(ansi: string): AgentScreen;
  /**
   * Whether the box holds this pasted text and nothing else, as far as a screen can show it: white space is not
   * compared, a scrolled box shows only the end, and a marker gives only a size.
   */
  holdsExactly(screen: AgentScreen, text: string): boolean;
  /** herdr's names for the keys that stop a turn. Send them only to a busy agent: an idle one may open a menu. */
  interruptKeys: readonly string[];
  /** What the agent would turn into something else as it submits a prompt. A space inside prevents that. */
  rewrites?: RegExp;
  /** It draws a dialog over several frames, the command last. One counts once it has stood still this long. */
  dialogDrawingMs?: number;
};

/** Enough for the tallest pane, so that a box or a dialog is never cut by the read itself. */
export const SCREEN_ROWS = 200;

/** Claude ignores keys for a moment after a dialog opens. Send a choice's keys only once it has been up this long. */
export const DIALOG_SETTLE_MS = 500;

export type AgentScreen = {
  /** Where typing would go. Only `empty` permits it, and whatever is not positively recognised is `unknown`. */
  box: 'empty' | 'draft' | 'dialog' | 'unknown';
  /** As shown, a row a line. Codex, OpenCode and pi hide a draft while a dialog is open. */
  draft: string | null;
  /** Whether the draft may have rows out of sight. */
  isScrolled: boolean;
  /** Set when the draft is one collapsed paste and nothing else. The sizes are the agent's own count. */
  pasteMarker: { lines?: number; characters?: number } | null;
  /** What to press in Enter's place, where the agent has answered a paste with a menu. */
  submitKey?: string;
  /** A turn is running. False while a dialog waits. */
  busy: boolean;
  /** In place of the kind's own, where this screen needs others. */
  interruptKeys?: readonly string[];
  /** Set when `box` is `dialog`. Also when Claude holds one back behind a draft: `box` is then `draft`. */
  dialog: AgentDialog | null;
};

export type AgentDialog = {
  question: string;
  /** The rest of what it shows, such as the command or the diff. Moving the selection does not change it. */
  detail: string;
  /** None for a picker whose rows cannot be read with confidence. */
  choices: DialogChoice[];
};

export type DialogChoice = {
  /** Its place in the list, from "1". */
  id: string;
  label: string;
  description?: string;
  /** herdr's names for the keys that pick it from the present selection. None while keys would be typed into a draft. */
  keys: string[];
};

/** The promises reject only if the host fails. A missing or malformed record is a value. */
export type RecordReader = {
  /** `siblings` are the other live runs of this kind on the host. */
  locate(host: Host, run: AgentProcess, siblings: readonly AgentProcess[]): Promise<RecordLocation>;
  /** The steps after a cursor, in order. One call does a bounded amount of work. */
  read(host: Host, source: RecordSource, cursor: string): Promise<RecordBatch>;
  /** The last turn's steps, or as much of its end as a bounded read finds, and the cursor that follows them. */
  tail(host: Host, source: RecordSource): Promise<RecordBatch>;
  /** Before the first step of any source. */
  startCursor: string;
  /** After the last step so far. */
  endCursor(host: Host, source: RecordSource): Promise<string>;
  /** Makes a prompt as sent equal to the same prompt as recorded. Apply it to both. */
  normalise(text: string): string;
  /** What the agent itself publishes about its state. */
  readOwnStatus?(host: Host, run: AgentProcess): Promise<OwnStatus | undefined>;
};

export type AgentProcess = {
  /** The leader of the pane's foreground process group. */
  pid: number;
  argv: readonly string[];
  cwd: string;
  /**
   * herdr's `agent_session`, if its integration is installed. Any process that inherits a pane's variables can report
   * one, so it counts only if its records fit the run.
   */
  session?: { kind: string; value: string } | null | undefined;
};

/** One conversation's records. OpenCode keeps them all at one path, so it takes both fields to tell two apart. */
export const recordSourceSchema = z.object({ conversation: z.string(), path: z.string() });

export type RecordSource = z.infer<typeof recordSourceSchema>;

export type RecordLocation = {
  /** Likeliest first. Empty until the conversation has a record, which is mostly at its first prompt. */
  sources: RecordSource[];
  /** There is one source, and it is this run's. Otherwise each may be another agent's. */
  certain: boolean;
  /** `certain` rests on folders and times alone, which one run of the agent outside herdr can upset. */
  isInferred?: true;
  /** The id or path of a conversation that the run has begun, and that has no record yet. */
  unwritten?: string;
  /** For `Host.watch`: a change here is a reason to locate and read again. So is starting to watch a new list. */
  watch: string[];
};

export type RecordBatch = {
  steps: RecordStep[];
  /** Short, and good across restarts. */
  cursor: string;
  /** Read again at once: the call stopped at its bound. */
  more: boolean;
  /** False if there were records, and none so far had a shape that this reader knows. Use the screen. */
  recognised: boolean;
  /** The source no longer fits the cursor, so this reading began at its start. Its steps may have been seen before. */
  restarted: boolean;
};

/** `at` is in milliseconds since the epoch, by the host's clock. */
export type RecordStep =
  /** The agent took a prompt: one step a submission. `id` is stable, and unique within the source. */
  | {
      type: 'prompt';
      id: string;
      at: number;
      text: string;
      /** It is known not to steer a turn that runs. So any before it is over, even with no ending recorded. */
      beginsTurn?: true;
    }
  /** The agent holds a prompt for later. A `prompt` step follows if it takes it. Not every kind records this. */
  | { type: 'queued'; at: number; text: string }
  /** The turn goes on. It takes back a provisional ending. */
  | { type: 'progress'; at: number }
  | EndedStep
  | UsageStep;

export const endedStepSchema = z.object({
  type: z.literal('ended'),
  at: z.number(),
  outcome: z.enum(['finished', 'interrupted', 'provider_error', 'rate_limit']),
  answer: z.string().nullable(),
  error: z.string().nullable(),
  /** The agent may go on by itself. */
  provisional: z.boolean(),
  /** A command of the agent's still runs. */
  background: z.enum(['wakes', 'unattended']).optional(),
});

export type EndedStep = z.infer<typeof endedStepSchema>;

/** An increment: the sum of these steps is the conversation's total. `input` leaves out what was cached. */
export type UsageStep = {
  type: 'usage';
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
  /** In dollars, if the agent works it out. */
  cost?: number;
};

/** `background`: it is idle, and will take another turn when a command that it started has ended. */
export type OwnStatus = 'idle' | 'busy' | 'waiting' | 'background';
