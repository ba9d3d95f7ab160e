import type { ModelReply, ModelRequest, ToolCall } from '../testkit/model.ts';

export const MARK = '[scripted]';

/** A reply for the scripted model. Every word of the demo's comes through here, and so is marked. */
export const say = (text: string, ...tools: ToolCall[]): ModelReply => ({
  text: `${MARK} ${text}`,
  tools,
  chunkDelayMs: 40,
});

export const tool = (name: string, args = {}): ToolCall => ({ name, args });

/** What the tools have given since the last thing that was said to the model. */
export function resultsIn({ messages, toolResults }: ModelRequest) {
  const thisTurn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
  return toolResults.slice(toolResults.length - thisTurn.filter(({ role }) => role === 'tool').length);
}
