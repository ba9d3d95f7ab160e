import type { ConsoleContext } from '../context.ts';
import type { Suggestion } from '../input/completion.ts';

/** A slash command. What `run` throws is shown with its hint. A command with no `usage` takes no argument. */
export type SlashCommand = {
  name: string;
  usage?: string;
  summary: string;
  suggest?(context: ConsoleContext): Promise<Suggestion[]>;
  run(context: ConsoleContext, argument: string): Promise<void> | void;
};

export function splitFirstWord(text: string): [first: string, rest: string] {
  const end = text.search(/\s|$/);
  return [text.slice(0, end), text.slice(end).trimStart()];
}
