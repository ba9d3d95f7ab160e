import type { Output } from '../src/client/types.ts';
import type { ToolOutcome } from './scenes/scene.ts';
import { MARK } from './script.ts';

/** What a `peek` of a pi shows, in a few words: the dialog that it waits at, else the last thing that it said. */
export function describeScreen(peek: ToolOutcome<Output<'peek'>>) {
  if (peek.error) return `could not be read: ${peek.error.message}`;
  const paragraphs = peek.text.split(/\n\s*\n/).map((paragraph) => paragraph.replace(/\s+/g, ' ').trim());
  const command = paragraphs.map((paragraph) => /Run this command\? (.+)/.exec(paragraph)?.[1]).findLast(Boolean);
  if (command) return `wants your approval to run \`${command}\``;
  const words = paragraphs.findLast((paragraph) => paragraph.startsWith(MARK))?.slice(MARK.length + 1);
  return words ? `last said: "${words}"` : 'has said nothing yet';
}
