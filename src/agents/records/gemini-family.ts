import { listOf } from './json.ts';
import { normalise as normalisePlain } from './normalise.ts';

// What Gemini CLI's records share with those of Qwen Code, which began as a fork of it.

/** Both put a space before an `@` inside a word, and an `@` before a pasted path. */
export const normalise = (text: string): string => normalisePlain(text.replaceAll('@', ' '));

/** The texts in a message's content, which is a string or a list of parts. Thoughts are left out. */
export function textsIn(content: unknown): string[] {
  if (typeof content === 'string') return [content];
  return listOf(content).flatMap(({ text, thought }) => (typeof text === 'string' && !thought ? text : []));
}
