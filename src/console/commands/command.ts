import type { ConsoleContext } from '../context.ts';
import type { Suggestion } from '../input/completion.ts';

/** A slash command. What `run` throws is shown with its hint. A command with no `usage` takes no argument. */
export type SlashCommand = {
  name: string;
  usage?: string;
  summary: string;
  suggest?(desk: ConsoleContext): Promise<Suggestion[]>;
  run(desk: ConsoleContext, argument: string): Promise<void> | void;
};
