import { Markdown } from '@earendil-works/pi-tui';
import { describeToolCall } from '../../client/describe.ts';
import { isTooSlowToParse } from '../../client/markdown.ts';
import type { Message } from '../../client/types.ts';
import { escapeControls, plural } from '../../core/text.ts';
import type { TranscriptEntry } from '../transcript.ts';
import { drawQuoted, wrapAfter } from './lines.ts';
import { failureNote, infoNote, warningNote } from './notes.ts';
import { accent, bold, dim, green, markdownTheme, red } from './theme.ts';

const WIDEST_PROSE = 120;
const FOLDED_LINES = 12;
const TOOL_MARKS = { running: accent('○'), ok: green('✓'), error: red('✗') };

export function drawEntry({ message, failure, note }: TranscriptEntry, width: number, isUnfolded: boolean): string[] {
  if (!message) return note?.(width) ?? [];
  const { role, text, tool } = message;
  if (tool) return drawTool(tool, text, width, isUnfolded);
  if (role === 'owner') return drawOwner(text, width, isUnfolded);
  if (role === 'captain') return drawReply(text, width);
  if (role === 'wake') return wrapAfter(accent('◆ '), dim(`Woken: ${escapeControls(text)}`), width);
  if (role === 'alert') return warningNote(text)(width);
  // The owner asked for an interruption, so it is no failure.
  return (failure && failure.code !== 'turn_interrupted' ? failureNote(failure) : infoNote(text))(width);
}

export const newMarkdown = () => new Markdown('', 0, 0, markdownTheme, undefined, { renderLatex: false });

/** Pass the same `markdown` while a reply grows, and only its last block is laid out again. */
export function drawReply(text: string, width: number, markdown = newMarkdown()): string[] {
  const proseWidth = Math.min(width, WIDEST_PROSE);
  const asPlainText = () => wrapAfter('  ', escapeControls(text), proseWidth);
  if (isTooSlowToParse(text)) return asPlainText();
  try {
    markdown.setText(escapeControls(text));
    return markdown.render(Math.max(proseWidth - 2, 2)).map((line) => `  ${line.trimEnd()}`);
  } catch {
    // Quotes nested thousands deep overflow the parser's stack.
    return asPlainText();
  }
}

function drawOwner(text: string, width: number, isUnfolded: boolean): string[] {
  const lines = wrapAfter(accent('› '), bold(escapeControls(text)), Math.min(width, WIDEST_PROSE));
  if (isUnfolded || lines.length <= FOLDED_LINES + 1) return lines;
  return [...lines.slice(0, FOLDED_LINES), dim(`  … ${plural(lines.length - FOLDED_LINES, 'more line')} (Ctrl+O)`)];
}

function drawTool(tool: NonNullable<Message['tool']>, output: string, width: number, isUnfolded: boolean): string[] {
  const [name, ...argument] = describeToolCall(tool).split(' ');
  const head = `  ${TOOL_MARKS[tool.state]} ${name} ${dim(argument.join(' '))}`;
  if (!isUnfolded) return [head];
  return [
    head,
    ...(tool.input === '{}' ? [] : drawQuoted(dim(escapeControls(tool.input)), width)),
    ...(output.trim() ? drawQuoted(escapeControls(output).trimEnd(), width) : []),
  ];
}
