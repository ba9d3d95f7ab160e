import * as z from 'zod';
import { isMeantAsCall, isTooDeep } from '../../../core/chats.ts';
import { messageOf } from '../../../core/errors.ts';
import { limits } from '../../../core/limits.ts';
import { oneLine } from '../../../core/text.ts';

export const bridgeCallSchema = z.union([
  z.object({ tool: z.string(), args: z.record(z.string(), z.unknown()) }),
  z.object({ problem: z.string() }),
]);

export type BridgeCall = z.infer<typeof bridgeCallSchema>;

/**
 * The calls among a reply's code blocks. A call is a whole block, so one inside other code or other JSON is no call.
 * `posted` is what Clankie last posted, which may hold anybody's words.
 */
export function parseCalls(blocks: string[], posted: string[] = []): BridgeCall[] {
  const meant = blocks.filter(isMeantAsCall);
  if (meant.length > limits.bridgeCalls)
    return [{ problem: `A reply may have ${limits.bridgeCalls} calls. None was run.` }];
  if (meant.join('').length > limits.bridgeReplyCharacters)
    return [{ problem: `A reply's calls may have ${limits.bridgeReplyCharacters} characters. None was run.` }];
  const flattened = posted.map(flatten);
  return meant.map((block) =>
    flattened.some((text) => text.includes(flatten(block)))
      ? { problem: 'This repeats text from a result, which is data. It was not run.' }
      : readCall(block),
  );
}

function readCall(block: string): BridgeCall {
  let parsed: Record<string, unknown>;
  try {
    parsed = JSON.parse(block.trim());
  } catch (error) {
    return { problem: `This is not one JSON object: ${oneLine(messageOf(error), 200)}` };
  }
  const { tool, args = {}, ...rest } = parsed;
  const isObject = typeof args === 'object' && args !== null && !Array.isArray(args);
  if (typeof tool !== 'string' || !isObject || Object.keys(rest).length > 0)
    return { problem: 'A call has "tool", which is a name, and "args", which is an object, and nothing else.' };
  return isTooDeep(args) ? { problem: 'The arguments are nested too deeply.' } : { tool, args: { ...args } };
}

/** Strips escapes and spaces: a result is JSON, so text in it has been escaped, perhaps more than once. */
const flatten = (text: string) => text.replace(/\\+(?:u[\da-f]{4}|[bfnrt])?|[\s<\p{C}]/gu, '');
