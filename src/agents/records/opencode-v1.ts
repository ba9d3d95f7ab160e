import type { Host } from '../../hosts/host.ts';
import type { RecordBatch, RecordSource, RecordStep } from '../kind.ts';
import type { Fields } from './json.ts';
import { countOf, endedStep, errorStep, fieldsOf, listOf, parseFields, stringOf, textIn, timeOf } from './json.ts';
import { queryIfKnown, usageOf } from './opencode-store.ts';

/** The cursor: the last complete message, the last prompt before it, and the last incomplete one announced. */
type Cursor = { time: number; id: string; asked: string; announced: string };
type Message = { id: string; time: number; data: Fields; parts: Fields[] };

const BATCH = 50;
const REFUSED = /^The user (rejected permission|dismissed)/;

// Diffs and tool output are most of the store, so they are not selected.
const MESSAGES = `
  SELECT id, time_created, iif(json_valid(data), json_remove(data, '$.summary'), '') AS data, (
    SELECT json_group_array(json_object(
      'type', data ->> 'type',
      'text', iif(data ->> 'type' = 'text', substr(data ->> 'text', 1, 1000000), NULL),
      'synthetic', data ->> 'synthetic',
      'error', substr(data ->> '$.state.error', 1, 100)))
    FROM (SELECT data FROM part WHERE message_id = message.id AND json_valid(data) ORDER BY id LIMIT 1000)
  ) AS parts
  FROM message WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id LIMIT ${BATCH}`;

const BEFORE_TAIL = `
  SELECT id, time_created FROM message WHERE session_id = ?
  ORDER BY time_created DESC, id DESC LIMIT 1 OFFSET ${BATCH - 1}`;

export async function findTailCursor(host: Host, { path, conversation }: RecordSource): Promise<string> {
  const [before] = (await queryIfKnown(host, path, BEFORE_TAIL, [conversation])) ?? [];
  return JSON.stringify({ time: before?.time_created, id: before?.id });
}

/** OpenCode 1 fills its messages in as it goes, so the cursor waits at one that is unfinished. */
export async function read(host: Host, { path, conversation }: RecordSource, cursor: string): Promise<RecordBatch> {
  const { time, id, asked, announced } = parseFields(cursor);
  const position = { time: countOf(time), id: stringOf(id), asked: stringOf(asked), announced: stringOf(announced) };
  const rows = await queryIfKnown(host, path, MESSAGES, [conversation, position.time, position.id]);
  const messages = (rows ?? []).map(toMessage);
  const isFull = messages.length === BATCH;
  // A reply that a crash left unfinished counts as complete once another has begun.
  const lastReply = messages.findLastIndex(({ data }) => data.role === 'assistant');
  const isOpen = (message: Message, at: number) =>
    message.data.role === 'assistant'
      ? at === lastReply && !fieldsOf(message.data.time).completed
      : at > lastReply && message.parts.length === 0 && at === messages.length - 1;
  const open = messages.findIndex((message, at) => isOpen(message, at) && !(isFull && at === 0));

  const steps: RecordStep[] = [];
  for (const message of open < 0 ? messages : messages.slice(0, open)) {
    steps.push(...(message.data.role === 'assistant' ? readReply(message, position) : readPrompt(message, position)));
    Object.assign(position, { time: message.time, id: message.id });
  }
  if (open >= 0) steps.push(...announce(messages.slice(open), position));
  const isKnown = ({ data }: Message) => data.role === 'user' || data.role === 'assistant';
  const recognised = rows !== undefined && (messages.length === 0 || messages.some(isKnown));
  return { steps, cursor: JSON.stringify(position), more: isFull, recognised, restarted: false };
}

const toMessage = (row: Fields): Message => ({
  id: stringOf(row.id),
  time: countOf(row.time_created),
  data: parseFields(stringOf(row.data)),
  parts: listOf(parseFields(stringOf(row.parts))),
});

/** Leaves out what OpenCode adds by itself, such as a mentioned file's content. */
const textOf = ({ parts }: Message) => textIn(parts.filter(({ synthetic }) => !synthetic));

/** Reports a reply in progress, and each prompt queued behind it, once. */
function announce(waiting: Message[], position: Cursor): RecordStep[] {
  const steps: RecordStep[] = [];
  for (const message of waiting.slice(waiting.findIndex(({ id }) => id === position.announced) + 1)) {
    const { data, time: at, parts, id } = message;
    if (data.role === 'user' && parts.length === 0) break;
    if (data.role === 'user' && textOf(message)) steps.push({ type: 'queued', at, text: textOf(message) });
    if (data.role === 'assistant' && data.mode !== 'compaction') steps.push({ type: 'progress', at });
    position.announced = id;
  }
  return steps;
}

function readPrompt(message: Message, position: Cursor): RecordStep[] {
  if (message.data.role !== 'user') return [];
  position.asked = message.id;
  const text = textOf(message);
  return text ? [{ type: 'prompt', id: message.id, at: message.time, text }] : [];
}

function readReply(message: Message, { asked }: Cursor): RecordStep[] {
  const { mode, parentID, time } = message.data;
  const usage = usageOf(message.data);
  const at = timeOf(fieldsOf(time).completed) || message.time;
  // A summary is no answer, and a reply to an earlier prompt does not end the turn of a later one.
  if (mode === 'compaction' && !message.data.error) return usage;
  const isSuperseded = asked !== '' && parentID !== asked && message.data.finish === 'stop';
  return [...usage, (!isSuperseded && endingOf(message, at)) || { type: 'progress', at }];
}

function endingOf(message: Message, at: number): RecordStep | undefined {
  const { error, finish } = message.data;
  const answer = textOf(message);
  if (error) {
    const { name, data } = fieldsOf(error);
    if (name === 'MessageAbortedError') return endedStep(at, 'interrupted', { answer });
    const { message: words, statusCode } = fieldsOf(data);
    const provisional = name === 'ContextOverflowError';
    return errorStep(at, stringOf(words) || stringOf(name), { status: countOf(statusCode), provisional });
  }
  // A refused approval stops the turn with no ending, unless OpenCode is set to continue.
  const isRefused = message.parts.some((part) => REFUSED.test(stringOf(part.error)));
  if (isRefused || !finish) return endedStep(at, 'interrupted', { answer, provisional: true });
  if (finish === 'tool-calls' || message.parts.some(({ type }) => type === 'tool')) return undefined;
  return endedStep(at, 'finished', { answer, provisional: finish !== 'stop' });
}
