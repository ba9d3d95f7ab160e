import type { RecordStep } from '../kind.ts';
import { locate } from './codex-files.ts';
import { countOf, endedStep, errorStep, type Fields, fieldsOf, stringOf, textIn, timeOf, usageSteps } from './json.ts';
import { type TranscriptLine, transcriptReader } from './transcript.ts';

export const codexRecords = transcriptReader(parse, locate);

/** Only events count: the `response_item` lines repeat them, among text that nobody typed. */
function parse(entry: Fields, line: TranscriptLine): RecordStep[] | undefined {
  if (typeof entry.type !== 'string' || !entry.payload) return undefined;
  if (entry.type === 'world_state') noteCommands(fieldsOf(entry.payload), line.memory);
  if (entry.type !== 'event_msg') return [];
  const event = fieldsOf(entry.payload);
  const at = timeOf(entry.timestamp);
  switch (event.type) {
    case 'task_started':
      Object.assign(line.memory, { isOver: false, running: undefined });
      return [{ type: 'progress', at }];
    case 'user_message':
      return readPrompt(line, 'event', at, stringOf(event.message));
    case 'item_completed': {
      const { type, id, content, process_id } = fieldsOf(event.item);
      delete fieldsOf(line.memory.running)[stringOf(process_id)];
      if (type === 'UserMessage') return readPrompt(line, 'item', at, textIn(content), stringOf(id));
      // A command left in the background completes after its turn.
      return line.memory.isOver ? [] : [{ type: 'progress', at }];
    }
    case 'token_count':
      return readUsage(fieldsOf(event.info), line.memory);
    case 'task_complete':
      line.memory.isOver = true;
      return [event.error ? readError(event.error, at) : readAnswer(event, at, line.memory)];
    case 'turn_aborted':
      line.memory.isOver = true;
      return [endedStep(at, 'interrupted')];
    default:
      return [];
  }
}

/** Keeps the ids of the commands that this turn has left running. Each entry lists only what has changed. */
function noteCommands({ state }: Fields, memory: Fields): void {
  const running = fieldsOf(memory.running);
  for (const [id, command] of Object.entries(fieldsOf(fieldsOf(fieldsOf(state).command_sessions).sessions))) {
    const { status } = fieldsOf(command);
    if (status === 'Running') running[id] = true;
    else if (status !== undefined || command === null) delete running[id];
  }
  memory.running = running;
}

/** Codex does not take another turn when a command that it left running ends. */
function readAnswer(event: Fields, at: number, memory: Fields): RecordStep {
  const ending = endedStep(at, 'finished', { answer: stringOf(event.last_agent_message) });
  return Object.keys(fieldsOf(memory.running)).length > 0 ? { ...ending, background: 'unattended' } : ending;
}

/** Older versions write a prompt as an event, newer ones as an item. A prompt written both ways counts once. */
function readPrompt(line: TranscriptLine, form: string, at: number, text: string, id = ''): RecordStep[] {
  const { promptForm, promptAt } = line.memory;
  const isRepeat = promptForm !== undefined && promptForm !== form && Math.abs(at - countOf(promptAt)) < 1000;
  Object.assign(line.memory, { promptForm: isRepeat ? undefined : form, promptAt: at });
  return isRepeat ? [] : [{ type: 'prompt', id: id || `${line.offset}`, at, text }];
}

/** A count is written again after an interruption. The unchanged total gives the repeat away. */
function readUsage(info: Fields, memory: Fields): RecordStep[] {
  const total = countOf(fieldsOf(info.total_token_usage).total_tokens);
  if (total === 0 || total === memory.total) return [];
  memory.total = total;
  const last = fieldsOf(info.last_token_usage);
  const [cache_read, cache_write] = [countOf(last.cached_input_tokens), countOf(last.cache_write_input_tokens)];
  const input = countOf(last.input_tokens) - cache_read - cache_write;
  return usageSteps({ input, output: last.output_tokens, cache_read, cache_write });
}

/** `codex_error_info` is a name, or an object with one name and perhaps an HTTP status under it. */
function readError(error: unknown, at: number): RecordStep {
  const { message, codex_error_info: info } = fieldsOf(error);
  const httpStatus = countOf(fieldsOf(Object.values(fieldsOf(info))[0]).http_status_code);
  return errorStep(at, stringOf(message), { status: /limit|quota/.test(stringOf(info)) ? 429 : httpStatus });
}
