import type { Failure } from '../../src/core/errors.ts';
import type { ModelReply } from '../../testkit/model.ts';
import type { Census } from '../census.ts';
import type { Stage } from '../stage.ts';

/** What a tool gave the captain. */
export type ToolOutcome<Result> = (Result & { error?: undefined }) | { error: Pick<Failure, 'message'> };

/** A feature joins the demo as a scene. `Result` is what the tools that it calls give. */
export type Scene<Result = object> = {
  /** Something to try in the console. */
  question: string;
  /** The scripted captain's next reply, or nothing if the words are not for this scene. */
  answer?(turn: { said: string; census: Census; results: ToolOutcome<Result>[] }): ModelReply | undefined;
  /** The scene's part of the story that is told with no terminal. */
  play?(stage: Stage & { narrate(line: string): void; type(...args: string[]): Promise<void> }): Promise<void>;
};
