import * as z from 'zod';
import type { Host } from '../hosts/host.ts';

/** Reads one kind of coding agent. A reader keeps no state and never changes a file. */
export type AgentKind = ScreenReader & RecordReader & { name: string };

export type ScreenReader = {
  /**
   * Parses `pane.read` with `{ source: 'recent', format: 'ansi', lines: SCREEN_ROWS }`. Pure, and never throws.
   * Not `detection`, which has no styles to tell a placeholder from a draft, nor `visible`, which scrolls.
   */
  readScreen(ansi: string): AgentScreen;
  /**
   * Whether the input box holds only this text, as far as a screen shows: white space is ignored, a scrolled box shows
   * only the end, and a paste marker gives only a size.
   */
  holdsExactly(screen: AgentScreen, text: string): boolean;
  /** herdr's names for the keys that stop a turn. Send them only to a busy agent: an idle one may open a menu. */
  interruptKeys: readonly string[];
  /** Text that the agent rewrites on submit. Inserting a space prevents that. */
  rewrites?: RegExp;
  /** For an agent that draws a dialog over several frames: how long the dialog must be unchanged. */
  dialogDrawingMs?: number;
};

/** Enough for the tallest pane, so that the read never cuts a box or a dialog. */
export const SCREEN_ROWS = 200;

/** Claude ignores keys for a moment after a dialog opens, so an answer waits this long. */
export const DIALOG_SETTLE_MS = 500;

export type AgentScreen = {
  /** Where typing would go. Only `empty` permits typing. Anything not positively recognised is `unknown`. */
  box: 'empty' | 'draft' | 'dialog' | 'unknown';
  /** As shown, a row a line. Codex, OpenCode and pi hide a draft while a dialog is open. */
  draft: string | null;
  /** The draft may have rows out of view. */
  isScrolled: boolean;
  /** Set when the draft is one collapsed paste and nothing else. The sizes are the agent's own count. */
  pasteMarker: { lines?: number; characters?: number } | null;
  /** Pressed instead of Enter, when a paste has opened a menu. */
  submitKey?: string;
  /** A turn is running. False while a dialog waits. */
  busy: boolean;
  interruptKeys?: readonly string[];
  /** Set when `box` is `dialog`. Also when Claude holds one back behind a draft: `box` is then `draft`. */
  dialog: AgentDialog | null;
};

export type AgentDialog = {
  question: string;
  /** The rest of the dialog, such as a command or a diff. Independent of the selection. */
  detail: string;
  /** Empty if the options cannot be read reliably. */
  choices: DialogChoice[];
};

export type DialogChoice = {
  /** The position in the list, from "1". */
  id: string;
  label: string;
  description?: string;
  /** herdr's names for the keys that pick this choice now. Empty while a draft would take the keys. */
  keys: string[];
};

/** Reads an agent's own transcript. Only a failing host rejects: a missing or malformed record does not. */
export type RecordReader = {
  /** `siblings` are the other live runs of this kind on the host. */
  locate(host: Host, run: AgentProcess, siblings: readonly AgentProcess[]): Promise<RecordLocation>;
  /** The steps after a cursor, in order, with bounded work. The cursor '' is the start of any source. */
  read(host: Host, source: RecordSource, cursor: string): Promise<RecordBatch>;
  /** The last turn's steps, as far back as a bounded read goes, and the cursor after them. */
  tail(host: Host, source: RecordSource): Promise<RecordBatch>;

  /** After the last step so far. */
  endCursor(host: Host, source: RecordSource): Promise<string>;
  /** Makes a prompt as sent equal to the same prompt as recorded. Apply it to both. */
  normalise(text: string): string;
  /** The status that the agent itself publishes. */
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

/** One conversation's records. Both fields are needed, since OpenCode keeps all conversations at one path. */
export const recordSourceSchema = z.object({ conversation: z.string(), path: z.string() });

export type RecordSource = z.infer<typeof recordSourceSchema>;

export type RecordLocation = {
  /** Likeliest first. Empty until the conversation has a record, which is mostly at its first prompt. */
  sources: RecordSource[];
  /** There is one source, and it is this run's. Otherwise any of them may be another agent's. */
  certain: boolean;
  /** `certain` was inferred from folders and times, so an agent run outside herdr could make it wrong. */
  isInferred?: true;
  /** The id or path of a conversation that the run has begun, and that has no record yet. */
  unwritten?: string;
  /** Paths to watch. Locate and read again when one changes, and when this list does. */
  watch: string[];
};

export type RecordBatch = {
  steps: RecordStep[];
  /** Short, and valid across restarts. */
  cursor: string;
  /** The call stopped at its size limit: read again at once. */
  more: boolean;
  /** False if no record so far has had a known shape. The screen is then the only evidence. */
  recognised: boolean;
  /** The cursor no longer fits the source, which was read from its start. Steps may be repeats. */
  restarted: boolean;
};

/** `at` is in milliseconds since the epoch, by the host's clock. */
export type RecordStep =
  /** One step for each submission. `id` is stable, and unique within the source. */
  | {
      type: 'prompt';
      id: string;
      at: number;
      text: string;
      /** The prompt starts a new turn, so the previous one is over even with no recorded ending. */
      beginsTurn?: true;
    }
  /** The agent has queued a prompt. A `prompt` step follows if it runs. Not every kind records this. */
  | { type: 'queued'; at: number; text: string }
  /** The turn continues. Cancels a provisional ending. */
  | { type: 'progress'; at: number }
  | EndedStep
  | UsageStep;

export const endedStepSchema = z.object({
  type: z.literal('ended'),
  at: z.number(),
  outcome: z.enum(['finished', 'interrupted', 'provider_error', 'rate_limit']),
  answer: z.string().nullable(),
  error: z.string().nullable(),
  /** The agent may still continue by itself. The ending is final once the screen is not busy. */
  provisional: z.boolean(),
  /** A background command still runs. `wakes`: the agent takes another turn when the command ends. */
  background: z.enum(['wakes', 'unattended']).optional(),
});

export type EndedStep = z.infer<typeof endedStepSchema>;

/** An increment to the conversation's total. `input` excludes cached tokens. */
export type UsageStep = {
  type: 'usage';
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
  /** In dollars, if the agent reports it. */
  cost?: number;
};

/** `background`: idle until a background command ends. */
export type OwnStatus = 'idle' | 'busy' | 'waiting' | 'background';
