import type { RecordReader, RecordStep } from '../kind.ts';
import { backgroundJobs } from './background-jobs.ts';
import { normalise, textsIn } from './gemini-family.ts';
import { countOf, endedStep, errorStep, type Fields, fieldsOf, listOf, stringOf, timeOf, usageSteps } from './json.ts';
import { locate } from './qwen-files.ts';
import { type TranscriptLine, transcriptReader } from './transcript.ts';

export const qwenRecords: RecordReader = { ...transcriptReader(parse, locate), normalise };

/** No line says that a turn is over, and hooks or retries may prolong it, so every ending is provisional. */
function parse(entry: Fields, { memory }: TranscriptLine): RecordStep[] | undefined {
  if (typeof entry.uuid !== 'string' || !entry.timestamp || !(fieldsOf(entry.message).parts || entry.systemPayload))
    return undefined;
  if (entry.isSidechain) return [];
  const at = timeOf(entry.timestamp);
  const { parts } = fieldsOf(entry.message);
  const payload = fieldsOf(entry.systemPayload);
  if (entry.subtype === 'ui_telemetry') return readEvent(fieldsOf(payload.uiEvent), at, memory);
  // This entry has the prompt as typed. The next has its paths rewritten and its files added.
  if (entry.subtype === 'at_command' && payload.status === 'success' && payload.userText) {
    memory.isPromptRead = true;
    return [toPrompt(entry, at, stringOf(payload.userText), memory)];
  }
  if (entry.type === 'user') return readUser(entry, at, memory);
  if (entry.type === 'tool_result') return readToolResult(entry, at, memory);
  return entry.type === 'assistant' ? readReply(parts, Boolean(entry.usageMetadata), at, memory) : [];
}

function readUser(entry: Fields, at: number, memory: Fields): RecordStep[] {
  const [text = ''] = textsIn(fieldsOf(entry.message).parts);
  const { isPromptRead } = memory;
  delete memory.isPromptRead;
  if (entry.subtype === 'mid_turn_user_message')
    return [toPrompt(entry, at, stringOf(fieldsOf(entry.systemPayload).displayText) || text, memory)];
  if (!entry.subtype) return isPromptRead ? [] : [toPrompt(entry, at, text, memory)];
  // Qwen has woken itself, as when a command in the background has ended.
  const notices = textsIn(fieldsOf(entry.message).parts).join('');
  backgroundJobs(memory).end([...notices.matchAll(/<task-id>(.*?)<\/task-id>/g)].map(([, id]) => id));
  return [{ type: 'progress', at }];
}

function toPrompt({ uuid, subtype }: Fields, at: number, text: string, memory: Fields): RecordStep {
  delete memory.request;
  if (subtype === 'mid_turn_user_message') return { type: 'prompt', id: stringOf(uuid), at, text };
  backgroundJobs(memory).forget();
  return { type: 'prompt', id: stringOf(uuid), at, text, beginsTurn: true };
}

/** Every model request leaves an event, including subagents' and Qwen's internal ones. */
function readEvent(event: Fields, at: number, memory: Fields): RecordStep[] {
  const isOwnTurn = stringOf(event.prompt_id).includes('########') && !event.subagent_name;
  if (event['event.name'] === 'qwen-code.api_error' && isOwnTurn) {
    memory.request = 'failed';
    return [errorStep(at, stringOf(event.error_message), { status: countOf(event.status_code), provisional: true })];
  }
  if (event['event.name'] !== 'qwen-code.api_response') return [];
  if (isOwnTurn) memory.request = 'answered';
  const [input, cached] = [countOf(event.input_token_count), countOf(event.cached_content_token_count)];
  // Some providers count thoughts as output, and some only in the total.
  const output = Math.max(countOf(event.output_token_count), countOf(event.total_token_count) - input);
  return usageSteps({ input: input - cached, output, cache_read: cached, cache_write: 0 });
}

function readReply(parts: unknown, hasUsage: boolean, at: number, memory: Fields): RecordStep[] {
  const { request } = memory;
  delete memory.request;
  const answer = textsIn(parts).join('');
  // What had been streamed is kept when a request fails or is interrupted.
  if (request === 'failed' && !hasUsage) return [];
  if (!request && !hasUsage) return [endedStep(at, 'interrupted', { answer, provisional: true })];
  const calls = listOf(parts).filter(({ functionCall }) => functionCall);
  if (calls.length === 0)
    return [backgroundJobs(memory).mark(endedStep(at, 'finished', { answer, provisional: true }))];
  const stops = calls.map(({ functionCall }) => fieldsOf(functionCall)).filter(({ name }) => name === 'task_stop');
  backgroundJobs(memory).end(stops.map(({ args }) => fieldsOf(args).task_id));
  return [{ type: 'progress', at }];
}

function readToolResult({ message, toolCallResult }: Fields, at: number, memory: Fields): RecordStep[] {
  if (fieldsOf(toolCallResult).status === 'cancelled') return [endedStep(at, 'interrupted', { provisional: true })];
  const { response } = fieldsOf(listOf(fieldsOf(message).parts)[0]?.functionResponse);
  const job = /^Background shell started\.\nid: (\S+)/.exec(stringOf(fieldsOf(response).output))?.[1];
  if (job) backgroundJobs(memory).start(job);
  return [{ type: 'progress', at }];
}
