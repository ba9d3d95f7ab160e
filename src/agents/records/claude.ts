import type { RecordReader, RecordStep } from '../kind.ts';
import { locate, readOwnStatus } from './claude-files.ts';
import type { Fields } from './json.ts';
import { countOf, endedStep, errorStep, fieldsOf, listOf, stringOf, textIn, timeOf, usageSteps } from './json.ts';
import { normalise } from './normalise.ts';
import { type TranscriptLine, transcriptReader } from './transcript.ts';

// Claude escapes these tags with a backslash where the pasted text has them itself.
const PASTE_TAG = /<\\?\/?pasted_content(?: id="[^"\n]{0,64}")?>/g;
const NOT_TYPED = /^\s*<(task-notification|local-command-|bash-(input|std)|command-(name|message)|system-reminder)/;

export const claudeRecords: RecordReader = {
  ...transcriptReader(parse, locate),
  readOwnStatus,
  normalise: (text) => normalise(withoutPasteTags(normalise(text))),
};

const withoutPasteTags = (text: string) => text.replace(/<\\(?=\/?pasted_content)/g, '<').replace(PASTE_TAG, ' ');

async function parse(entry: Fields, line: TranscriptLine): Promise<RecordStep[] | undefined> {
  if (typeof entry.type !== 'string' || typeof entry.sessionId !== 'string') return undefined;
  const steps = entry.isSidechain === true ? [] : await stepsOf(entry, line);
  for (const step of steps) {
    if (step.type === 'prompt') line.memory.hasReply = false;
    if (step.type !== 'usage' && step.type !== 'queued')
      line.memory.isOver = step.type === 'ended' && !step.provisional;
  }
  return steps;
}

function stepsOf(entry: Fields, line: TranscriptLine): RecordStep[] | Promise<RecordStep[]> {
  const at = timeOf(entry.timestamp);
  const id = stringOf(entry.uuid) || `${line.offset}`;
  switch (entry.type) {
    case 'user':
      return readUser(entry, id, at);
    case 'assistant':
      return readAssistant(entry, at, line);
    case 'system':
      return entry.subtype === 'turn_duration' ? readTurnEnd(entry, at, line) : [];
    case 'queue-operation': {
      const text = textIn(entry.content);
      return entry.operation === 'enqueue' && text && !NOT_TYPED.test(text) ? [{ type: 'queued', at, text }] : [];
    }
    // A queued prompt that is taken up in mid-turn gets this entry, and no `user` entry.
    case 'attachment': {
      const { type, prompt, origin, commandMode = 'prompt' } = fieldsOf(entry.attachment);
      const isTyped =
        type === 'queued_command' && commandMode === 'prompt' && (fieldsOf(origin).kind ?? 'human') === 'human';
      return isTyped ? [{ type: 'prompt', id, at, text: textIn(prompt) }] : [];
    }
    default:
      return [];
  }
}

/** Tools' results, hooks, commands and notices are all `user` entries too. Older versions do not give an origin. */
function readUser(entry: Fields, id: string, at: number): RecordStep[] {
  const { content } = fieldsOf(entry.message);
  const text = textIn(content);
  const origin = fieldsOf(entry.origin).kind;
  if (origin === 'human' && !entry.isMeta) {
    const prompt = { type: 'prompt', id, at, text: commandIn(text) ?? text } as const;
    return [entry.promptSource === 'typed' ? { ...prompt, beginsTurn: true } : prompt];
  }
  if (text.startsWith('[Request interrupted by user')) return [endedStep(at, 'interrupted')];
  const isToolResult = listOf(content).some(({ type }) => type === 'tool_result');
  if (origin || isToolResult || text.startsWith('Stop hook feedback')) return [{ type: 'progress', at }];
  const isTyped = !(entry.isMeta || entry.isCompactSummary || entry.rowSource || NOT_TYPED.test(text));
  return isTyped && text ? [{ type: 'prompt', id, at, text }] : [];
}

/** A slash command as it was typed. */
function commandIn(text: string): string | undefined {
  const name = text.startsWith('<command-') && /<command-name>([^<]*)</.exec(text)?.[1];
  const [, rest = ''] = text.split('<command-args>');
  return name ? `${name} ${rest.replace('</command-args>', '')}`.trim() : undefined;
}

/** Each block of a reply has its own line, with the usage of the whole reply so far. */
async function readAssistant(entry: Fields, at: number, line: TranscriptLine): Promise<RecordStep[]> {
  const { memory } = line;
  const message = fieldsOf(entry.message);
  const text = textIn(message.content);
  if (entry.isApiErrorMessage) {
    return [errorStep(at, text, { status: entry.error === 'rate_limit' ? 429 : countOf(entry.apiErrorStatus) })];
  }
  if (message.model === '<synthetic>') return [];

  const id = stringOf(message.id).slice(0, 100);
  if (memory.reply !== id) Object.assign(memory, { reply: id, replyAt: line.offset, counted: {} });
  memory.hasReply = true;
  const counted = fieldsOf(memory.counted);
  const grown = (name: string) => {
    const before = countOf(counted[name]);
    counted[name] = Math.max(before, countOf(fieldsOf(message.usage)[name]));
    return countOf(counted[name]) - before;
  };
  const usage = usageSteps({
    input: grown('input_tokens'),
    output: grown('output_tokens'),
    cache_read: grown('cache_read_input_tokens'),
    cache_write: grown('cache_creation_input_tokens'),
  });
  if (message.stop_reason !== 'end_turn' || !text) return [...usage, { type: 'progress', at }];
  // Provisional, since a stop hook can resume the turn. Older versions write no later ending.
  return [...usage, endedStep(at, 'finished', { answer: await findAnswer(line), provisional: true })];
}

async function readTurnEnd(entry: Fields, at: number, line: TranscriptLine): Promise<RecordStep[]> {
  // Claude is waiting for its subagents, and continues when they report.
  if (countOf(entry.pendingBackgroundAgentCount) > 0) return [{ type: 'progress', at }];
  // The turn has already ended, in an error or an interruption.
  if (line.memory.isOver) return [];
  return [endedStep(at, 'finished', { answer: await findAnswer(line) })];
}

async function findAnswer({ memory, since }: TranscriptLine): Promise<string> {
  if (!memory.hasReply) return '';
  const messages = (await since(countOf(memory.replyAt))).map(({ message }) => fieldsOf(message));
  const blocks = messages.filter(({ id }) => id === memory.reply).map(({ content }) => textIn(content));
  return blocks.filter(Boolean).join('\n');
}
