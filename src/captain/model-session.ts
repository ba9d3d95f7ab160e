import type { CensusView } from '../census/text.ts';
import type { Usage } from '../census/tokens.ts';
import type { Caller } from '../core/callers.ts';

export type ModelEvent =
  | { type: 'request' }
  | { type: 'steered' }
  | { type: 'delta'; text: string }
  | { type: 'message'; text: string }
  | { type: 'tool_started'; id: string; name: string; input: unknown }
  | { type: 'tool_ended'; id: string; ok: boolean; output: string }
  | { type: 'activity'; activity: string | null }
  | { type: 'notice'; text: string }
  | { type: 'usage'; usage: Usage };

export type TurnRequest = {
  text: string;
  /** Goes into the history before `text`. */
  note: string | undefined;
  caller: Caller;
  /** Asked before each request to the model. Undefined while the fleet cannot be seen. */
  census(): CensusView | undefined;
  signal: AbortSignal;
  /** `request` comes before each model request, once all earlier text is in the history. `steered` comes in order. */
  onEvent(event: ModelEvent): void;
};

/** The model's side of one conversation. */
export type ModelSession = {
  /** Returns the reply, or throws `provider_error`. Returns early when the signal aborts. */
  runTurn(turn: TurnRequest): Promise<string>;
  /** Offers a message to the running turn, unless it is too long. It is dropped if the turn ends first. */
  steer(text: string): boolean;
  /** The history was compacted, so reopening the session would free memory. */
  readonly hasCompacted: boolean;
  close(): void;
};

export type OpenModelSession = (where: { file: string; cwd: string }) => Promise<ModelSession>;
