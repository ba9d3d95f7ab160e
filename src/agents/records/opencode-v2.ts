import type { Host } from '../../hosts/host.ts';
import type { EndedStep, RecordBatch, RecordSource, RecordStep } from '../kind.ts';
import { countOf, endedStep, errorStep, type Fields, fieldsOf, parseFields, stringOf, timeOf } from './json.ts';
import { queryIfKnown, usageOf } from './opencode-store.ts';

/**
 * The cursor. `seq` is the last complete message. `announced` and `queued` are the last unfinished reply and the last
 * queued prompt that were reported. `time` and `id` let version 1's reader continue from here.
 */
type Cursor = { seq: number; time: number; id: string; announced: number; queued: number };
type Message = { id: string; seq: number; time: number; type: string; data: Fields; answer: string };

const BATCH = 50;

const answerIn = (data: string) => `(
  SELECT substr(group_concat(part.value ->> 'text', char(10)), 1, 1000000) FROM json_each(${data}, '$.content') AS part
  WHERE iif(part.type = 'object', part.value ->> 'type', '') = 'text')`;

// Tool output and attachments are most of the store, so they are not selected. `idle` rows get the previous reply.
const MESSAGES = `
  SELECT own.id, own.seq, own.type, own.time_created, last.type AS last_type,
    iif(json_valid(own.data) AND own.type IN ('user', 'assistant', 'idle', 'compaction'),
      json_remove(own.data, '$.content', '$.files', '$.summary', '$.error.response'), '') AS data,
    iif(last.type = 'assistant' AND json_valid(last.data), ${answerIn('last.data')}, '') AS answer
  FROM session_message AS own LEFT JOIN session_message AS last ON last.id = iif(own.type = 'idle', (
    SELECT id FROM session_message WHERE session_id = own.session_id AND seq < own.seq
      AND type IN ('user', 'assistant', 'idle') ORDER BY seq DESC LIMIT 1), own.id)
  WHERE own.session_id = ? AND own.seq > ? ORDER BY own.seq LIMIT ${BATCH}`;

const BEFORE_TAIL = `SELECT seq FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT 1 OFFSET ${BATCH - 1}`;

// The upgrade keeps each message's time and id.
const SEQ_AT = 'SELECT max(seq) AS seq FROM session_message WHERE session_id = ? AND (time_created, id) <= (?, ?)';

const WAITING = `
  SELECT enqueued_seq, time_created, substr(payload ->> 'text', 1, 1000000) AS text FROM session_inbox
  WHERE session_id = ? AND enqueued_seq > ? AND type = 'user' AND json_valid(payload) ORDER BY enqueued_seq LIMIT ${BATCH}`;

// A job's row is deleted when its result reaches the agent, in a message that names the job.
const HAS_JOB = `
  SELECT 1 FROM job WHERE session_id = ? AND time_created <= ? UNION ALL
  SELECT 1 FROM (SELECT data FROM session_message WHERE session_id = ? AND seq > ? AND type <> 'idle' ORDER BY seq LIMIT 1)
  WHERE iif(json_valid(data), data ->> '$.metadata.jobID', NULL) IS NOT NULL`;

export async function findTailCursor(host: Host, { path, conversation }: RecordSource): Promise<string> {
  const [before] = (await queryIfKnown(host, path, BEFORE_TAIL, [conversation])) ?? [];
  return JSON.stringify({ seq: before?.seq });
}

/** OpenCode 2 numbers a session's messages, and fills a reply in as it goes. The cursor waits at an unfinished one. */
export async function read(host: Host, source: RecordSource, cursor: string): Promise<RecordBatch> {
  const position = await parseCursor(host, source, cursor);
  const rows = await queryIfKnown(host, source.path, MESSAGES, [source.conversation, position.seq]);
  const messages = (rows ?? []).map(toMessage);
  // A reply that was interrupted between retries, or cut off by a crash, is never marked as complete in its turn.
  const lastStep = messages.findLast(({ type }) => ['user', 'assistant', 'idle'].includes(type));
  const open = messages.findIndex(
    (message) =>
      (message === lastStep && isUnfinished(message)) || (message === messages.at(-1) && isCompacting(message)),
  );
  const done = open < 0 || (open === 0 && messages.length === BATCH) ? messages : messages.slice(0, open);

  const steps: RecordStep[] = [];
  for (const [at, message] of done.entries()) {
    for (const step of stepsOf(message, done[at + 1])) {
      const isWoken = step.type === 'ended' && step.outcome === 'finished' && (await hasJob(host, source, message));
      steps.push(isWoken ? { ...step, background: 'wakes' } : step);
    }
    Object.assign(position, { seq: message.seq, time: message.time, id: message.id });
  }
  const reply = messages[done.length];
  if (reply?.type === 'assistant' && reply.seq !== position.announced) {
    steps.push({ type: 'progress', at: reply.time });
    position.announced = reply.seq;
  }
  const more = messages.length === BATCH;
  if (!more) steps.push(...(await readWaiting(host, source, position)));
  const recognised = rows !== undefined && (messages.length < BATCH || lastStep !== undefined);
  return { steps, cursor: JSON.stringify(position), more, recognised, restarted: false };
}

/** A cursor with no `seq` is from before the session was upgraded. */
async function parseCursor(host: Host, { path, conversation }: RecordSource, cursor: string): Promise<Cursor> {
  const fields = parseFields(cursor);
  const [time, id] = [countOf(fields.time), stringOf(fields.id)];
  const isOld = fields.seq === undefined && time > 0;
  const seq = isOld ? (await queryIfKnown(host, path, SEQ_AT, [conversation, time, id]))?.[0]?.seq : fields.seq;
  const orNone = (value: unknown) => (Number.isSafeInteger(value) ? Number(value) : -1);
  return { seq: orNone(seq), time, id, announced: orNone(fields.announced), queued: orNone(fields.queued) };
}

const toMessage = (row: Fields): Message => ({
  id: stringOf(row.id),
  seq: countOf(row.seq),
  time: countOf(row.time_created),
  // A manual compaction or a shell command also ends in `idle`, but is not a turn.
  type: row.type === 'idle' && (row.last_type ?? 'idle') === 'idle' ? 'other' : stringOf(row.type),
  data: parseFields(stringOf(row.data)),
  answer: stringOf(row.answer),
});

const isUnfinished = ({ type, data }: Message) => type === 'assistant' && !fieldsOf(data.time).completed;
const isCompacting = ({ type, data }: Message) => type === 'compaction' && data.status === 'running';

function stepsOf(message: Message, next: Message | undefined): RecordStep[] {
  const { id, type, data, time } = message;
  if (type === 'user') return stringOf(data.text) ? [{ type: 'prompt', id, at: time, text: stringOf(data.text) }] : [];
  if (type === 'idle') return [readIdle(message)];
  if (type !== 'assistant') return usageOf(data);
  const at = timeOf(fieldsOf(data.time).completed) || time;
  const ending = next?.type === 'idle' ? undefined : guessEnding(message, at);
  return [...usageOf(data), ending ?? { type: 'progress', at }];
}

function readIdle({ data, time: at, answer }: Message): EndedStep {
  if (data.outcome !== 'failed')
    return endedStep(at, data.outcome === 'succeeded' ? 'finished' : 'interrupted', { answer });
  const { message, type, status } = fieldsOf(data.error);
  return errorStep(at, stringOf(message) || stringOf(type), { status: countOf(status) });
}

/** No `idle` row follows a refused approval, or any turn that was upgraded from version 1. */
function guessEnding({ data, answer }: Message, at: number): EndedStep | undefined {
  const { type, message, status } = fieldsOf(data.error);
  if (type === 'aborted') return endedStep(at, 'interrupted', { answer, provisional: true });
  if (type) return errorStep(at, stringOf(message) || stringOf(type), { status: countOf(status), provisional: true });
  return data.finish === 'stop' ? endedStep(at, 'finished', { answer, provisional: true }) : undefined;
}

async function hasJob(host: Host, { path, conversation }: RecordSource, { seq, time }: Message): Promise<boolean> {
  return Boolean((await queryIfKnown(host, path, HAS_JOB, [conversation, time, conversation, seq]))?.length);
}

/** Prompts wait in a table of their own until the agent takes them. */
async function readWaiting(host: Host, { path, conversation }: RecordSource, position: Cursor): Promise<RecordStep[]> {
  const rows = (await queryIfKnown(host, path, WAITING, [conversation, position.queued])) ?? [];
  position.queued = Math.max(position.queued, ...rows.map((row) => countOf(row.enqueued_seq)));
  return rows.map((row) => ({ type: 'queued', at: countOf(row.time_created), text: stringOf(row.text) }));
}
