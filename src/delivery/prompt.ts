import type { EndedStep, RecordSource } from '../agents/kind.ts';
import type { Evidence } from '../census/fleet.ts';
import { isSameProcess, type ProcessId } from '../census/process.ts';
import { NO_TOKENS, type Tokens } from '../census/tokens.ts';
import type { Receipt } from '../core/ledger.ts';
import type { PromptNote } from './text.ts';

export const OUTCOMES = [
  'finished',
  'blocked',
  'exited',
  'interrupted',
  'provider_error',
  'replaced',
  'timeout',
] as const;

type Outcome = (typeof OUTCOMES)[number];

/** The run that a prompt is for: a process and its conversation, as herdr and as the records name that. */
export type AgentIdentity = ProcessId & {
  ref: string;
  /** Missing for this computer. */
  machine?: string;
  herdrSession: string;
  name: string | null;
  kind: string;
  terminalId: string;
  paneId: string;
  session: string | null;
  conversation: string | null;
  /** Set if Clankie opened the pane for a task. A screen that is not recognised there is probed for a box. */
  ownBox?: OwnBox;
};

/**
 * What an agent's box showed while it was known to be empty: the words before the cursor, and any that read as a draft.
 * `label` is null while a dialog has hidden the box since the agent started.
 * If it `isRecognised`, a screen that is not is another mode, such as one for shell commands, and is never probed.
 */
export type OwnBox = { label: string | null; placeholder: string | null; isRecognised?: true };

export const PLAIN_BOX: OwnBox = { label: '', placeholder: null, isRecognised: true };

export const isSameRun = (one: AgentIdentity, other: AgentIdentity): boolean =>
  one.machine === other.machine && isSameProcess(one, other);

/** How a prompt's own turn ended. */
export type TurnEnding = {
  outcome: Exclude<Outcome, 'blocked' | 'timeout'>;
  evidence: Evidence | 'process' | null;
  answer: string | null;
  error: string | null;
  isRateLimit?: true;
};

/**
 * One prompt on its way. `phase` is stored before the step that it names is taken, and only ever goes back when
 * it is certain that the step was not: `pasted` means "may have been pasted".
 */
export type Prompt = Pick<Receipt, 'delivery_state' | 'reason' | 'evidence'> & {
  id: string;
  pin: AgentIdentity;
  text: string;
  notes: PromptNote[];
  isNow: boolean;
  isCommand: boolean;
  /** The owner has allowed typing at a screen that cannot be read. */
  isBlind: boolean;
  phase: 'queued' | 'pasted' | 'entered' | 'taken' | 'closed';
  /** Times are milliseconds since the epoch. */
  queuedAt: number;
  /** When to bring it to the owner, if it is still held then. */
  raiseAt: number | null;
  sending: SendAttempt | null;
  /** How far each source that may be the run's has been read, starting from its end just before the paste. */
  marks: { source: RecordSource; cursor: string }[];
  /** The record that settled it. No other prompt may use that one. */
  record: string | null;
  /** An ending in the records that the agent may yet go on from. */
  lastError: EndedStep | null;
  /** The time of the latest record of its turn. */
  heardAt: number;
  tokens: Tokens;
  /** It is final once the phase is `closed`. Before that it was inferred, at `at`, and can be withdrawn. */
  ending: (TurnEnding & { at: number }) | null;
};

export type SendAttempt = {
  at: number;
  /** Set after the last look, in the instant before the text goes. A crash before that has typed nothing. */
  hasBegun: boolean;
  /** herdr's counter of status changes at that time. */
  sequence: number;
  wasBusy: boolean;
  entersLeft: number;
  enteredAt: number | null;
  /** herdr has said that it sent the Enter. Without that, a box that empties may have been cleared by the owner. */
  isEnterSure: boolean;
  /** When the text was seen to have left the box. */
  leftAt: number | null;
  sawWork: boolean;
  /** The agent recorded something before any Enter was due, so the owner may have submitted the text. */
  sawRecords?: true;
  /** A later prompt has been typed, or this one was dropped, so what the agent does now says nothing about it. */
  isSuperseded: boolean;
  /** Since when the agent has looked idle, while there is no record to go by. */
  quietAt: number | null;
};

export type PromptRequest = Pick<
  Prompt,
  'id' | 'pin' | 'text' | 'notes' | 'isNow' | 'isCommand' | 'isBlind' | 'queuedAt' | 'raiseAt'
>;

export const newPrompt = (request: PromptRequest): Prompt => ({
  ...request,
  phase: 'queued',
  delivery_state: 'queued',
  reason: 'sending',
  evidence: null,
  sending: null,
  marks: [],
  record: null,
  lastError: null,
  heardAt: 0,
  tokens: NO_TOKENS,
  ending: null,
});

/** It has been typed, or may have been, and no record has settled it. */
export const isUnmatched = ({ phase }: Prompt): boolean => phase === 'pasted' || phase === 'entered';

export const isInFlight = (prompt: Prompt): boolean => isUnmatched(prompt) && prompt.delivery_state === 'queued';

/** The conversation in which the agent recorded it. */
export function sourceOf({ record }: Prompt): RecordSource | undefined {
  const [conversation, path] = record?.split('\n') ?? [];
  return conversation && path ? { conversation, path } : undefined;
}

export function endingFrom({ outcome, answer, error }: EndedStep): TurnEnding {
  const said = { evidence: 'records' as const, answer, error };
  return outcome === 'rate_limit' ? { ...said, outcome: 'provider_error', isRateLimit: true } : { ...said, outcome };
}

export const closePrompt = (prompt: Prompt, ending: TurnEnding, at: number): Prompt => ({
  ...prompt,
  phase: 'closed',
  marks: [],
  lastError: null,
  raiseAt: null,
  ending: { ...ending, at },
});
