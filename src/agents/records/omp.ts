import type { RecordStep } from '../kind.ts';
import { backgroundJobs } from './background-jobs.ts';
import { countOf, errorStep, type Fields, fieldsOf, listOf, stringOf, timeOf } from './json.ts';
import { locate } from './omp-files.ts';
import { parsePiEntry } from './pi.ts';
import { type TranscriptLine, transcriptReader } from './transcript.ts';

export const ompRecords = transcriptReader(parse, locate);

/** omp is a fork of pi with the same format, plus titles, error statuses and background jobs. */
function parse(entry: Fields, line: TranscriptLine): RecordStep[] | undefined {
  if (entry.type === 'title') return [];
  const message = fieldsOf(entry.message);
  const { async: job, jobs: reported } = fieldsOf(message.details ?? entry.details);
  if (fieldsOf(job).state === 'running') backgroundJobs(line.memory).start(stringOf(fieldsOf(job).jobId));
  // A job's end comes as a message of its own, or as the result of a tool that waited for it.
  const over = listOf(reported).filter(({ status }) => status !== 'running');
  if (over.length > 0) backgroundJobs(line.memory).end(over.map(({ jobId, id }) => jobId ?? id));
  if (entry.customType === 'async-result') return [{ type: 'progress', at: timeOf(entry.timestamp) }];
  return parsePiEntry(entry, line)?.map((step) => amend(step, message, line.memory));
}

function amend(step: RecordStep, message: Fields, memory: Fields): RecordStep {
  const { attribution, synthetic, steering, errorStatus } = message;
  if (step.type === 'prompt') {
    if (attribution === 'agent' || synthetic) return { type: 'progress', at: step.at };
    if (!steering) backgroundJobs(memory).forget();
    return step;
  }
  if (step.type !== 'ended' || step.outcome === 'interrupted') return step;
  if (step.error) return errorStep(step.at, step.error, { status: countOf(errorStatus), provisional: true });
  // omp continues by itself while its to-do list has open items.
  return backgroundJobs(memory).mark({ ...step, provisional: true });
}
