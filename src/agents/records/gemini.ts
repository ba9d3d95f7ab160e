import type { RecordReader, RecordStep } from '../kind.ts';
import { normalise, textsIn } from './gemini-family.ts';
import { locate, readOwnStatus } from './gemini-files.ts';
import { countOf, endedStep, errorStep, type Fields, fieldsOf, listOf, stringOf, timeOf, usageSteps } from './json.ts';
import { type TranscriptLine, transcriptReader } from './transcript.ts';

// Gemini sends these to the model as if the user had typed them.
const NOT_TYPED = /^\s*(<(session_context|state_snapshot|hook_context)>|System: |I ran the following shell command)/;
const CANCELLED = /^(Request cancelled|User cancelled the request)/;

export const geminiRecords: RecordReader = { ...transcriptReader(parse, locate), normalise, readOwnStatus };

/** A message is written again whenever it changes. Other lines are the header, or edit the history: `$set`, `$patch`. */
function parse(entry: Fields, { memory }: TranscriptLine): RecordStep[] | undefined {
  if (entry.projectHash || Object.keys(entry)[0]?.startsWith('$')) return [];
  if (typeof entry.id !== 'string' || !entry.timestamp || !('content' in entry)) return undefined;
  const at = timeOf(entry.timestamp);
  const text = textsIn(entry.content).join('');
  switch (entry.type) {
    case 'user':
      return readUser(entry, at, memory);
    // A reply with no model is one that Gemini made up, to keep the history well formed.
    case 'gemini':
      return entry.model ? [...countOnce(entry, memory), ...readReply(entry, at, memory)] : [];
    case 'info':
      return CANCELLED.test(text) ? [endedStep(at, 'interrupted')] : [];
    case 'error':
      return readError(text, at);
    default:
      return [];
  }
}

function readUser({ id, content, displayContent }: Fields, at: number, memory: Fields): RecordStep[] {
  if (listOf(content).some(({ functionResponse }) => functionResponse)) return [];
  // The content has the text of each file that the prompt names with `@`.
  const text = textsIn(displayContent ?? content).join('');
  if (!text || NOT_TYPED.test(text)) return [];
  memory.hasBackground = false;
  return [{ type: 'prompt', id: stringOf(id), at, text, beginsTurn: true }];
}

function readReply({ content, toolCalls }: Fields, at: number, memory: Fields): RecordStep[] {
  const calls = listOf(toolCalls);
  if (calls.length === 0) {
    // Provisional, since any tool calls come when the message is written a second time.
    const ending = endedStep(at, 'finished', { answer: textsIn(content).join(''), provisional: true });
    return [memory.hasBackground ? { ...ending, background: 'unattended' } : ending];
  }
  memory.hasBackground ||= calls.some(({ args, status }) => fieldsOf(args).is_background && status === 'success');
  // Cancelled calls are written once more after the turn has ended.
  return calls.some(({ status }) => status === 'cancelled') ? [] : [{ type: 'progress', at }];
}

function countOnce({ id, tokens }: Fields, memory: Fields): RecordStep[] {
  if (!tokens || memory.counted === id) return [];
  memory.counted = stringOf(id).slice(0, 100);
  const { input, output, cached, thoughts } = fieldsOf(tokens);
  return usageSteps({
    input: countOf(input) - countOf(cached),
    output: countOf(output) + countOf(thoughts),
    cache_read: cached,
    cache_write: 0,
  });
}

/** Slash commands write errors too, which do not end a turn. */
function readError(text: string, at: number): RecordStep[] {
  if (!text.startsWith('[API Error')) return [];
  return [errorStep(at, text, { status: Number(/"code\\?": ?(\d{3})\b/.exec(text)?.[1] ?? 0) })];
}
