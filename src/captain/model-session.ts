import type { CensusView } from '../census/text.ts';
import type { Usage } from '../census/tokens.ts';
import type { Caller } from '../core/callers.ts';

export type ModelEvent =
  | { type: 'heard' }
  | { type: 'steered' }
  | { type: 'delta'; text: string }
  | { type: 'said'; text: string }
  | { type: 'tool_started'; id: string; name: string; input: unknown }
  | { type: 'tool_ended'; id: string; ok: boolean; output: string }
  | { type: 'activity'; activity: string | null }
  | { type: 'notice'; text: string }
  | { type: 'used'; usage: Usage };

export type TurnRequest = {
  text: string;
  /** Goes into the history before `text`. */
  note: string | undefined;
  caller: Caller;
  /** Asked before each request to the model. Undefined while the fleet cannot be seen. */
  census(): CensusView | undefined;
  signal: AbortSignal;
  /** `heard` comes before each request, once all that was said so far is in the history. `steered` comes in order. */
  onEvent(event: ModelEvent): void;
};

/** The model's side of one conversation. */
export type ModelSession = {
  /** Gives the reply, or throws `provider_error`. When the signal aborts it returns early. */
  runTurn(thought: TurnRequest): Promise<string>;
  /** Offers a message to the running turn, unless it is too long. One that is not taken up by the end is forgotten. */
  steer(text: string): boolean;
  /** It has summarised its history, and would be smaller if it were opened again. */
  readonly hasCompacted: boolean;
  close(): void;
};

export type OpenModelSession = (where: { file: string; cwd: string }) => Promise<ModelSession>;
