import { posix } from 'node:path';
import { expandHome } from '../../core/places.ts';
import type { Host, ProcessInfo } from '../../hosts/host.ts';
import type { AgentProcess, RecordLocation, RecordReader, RecordStep } from '../kind.ts';
import { type Candidate, chooseSource, listChangedSince, NOT_FOUND, optionOf } from './candidates.ts';
import type { Fields } from './json.ts';
import { endedStep, errorStep, fieldsOf, readHeader, readJson, stringOf, textIn, timeOf, usageSteps } from './json.ts';
import { type TranscriptLine, transcriptReader } from './transcript.ts';

// pi dates its first conversation as it starts, though it writes the file only at the first prompt.
const MAX_START_MS = 60_000;

export const piRecords: RecordReader = transcriptReader(parsePiEntry, locate);

export function parsePiEntry(entry: Fields, { offset }: TranscriptLine): RecordStep[] | undefined {
  if (typeof entry.type !== 'string' || typeof entry.id !== 'string' || !entry.timestamp) return undefined;
  const at = timeOf(entry.timestamp);
  // Compactions and summaries have a cost too.
  if (entry.type !== 'message') return usageOf(entry);
  const message = fieldsOf(entry.message);
  if (message.role === 'user')
    return [{ type: 'prompt', id: entry.id || `${offset}`, at, text: textIn(message.content) }];
  if (message.role === 'assistant') return [...usageOf(message), stepOf(message, at)];
  return message.role === 'toolResult' ? [...usageOf(message), { type: 'progress', at }] : [];
}

function stepOf({ stopReason, content, errorMessage }: Fields, at: number): RecordStep {
  const answer = textIn(content);
  switch (stopReason) {
    case 'stop':
      return endedStep(at, 'finished', { answer });
    // Cut short by the limit on output. pi may compact and go on.
    case 'length':
      return endedStep(at, 'finished', { answer, provisional: true });
    case 'aborted':
      return endedStep(at, 'interrupted', { answer });
    case 'error':
      return errorStep(at, stringOf(errorMessage), { provisional: true });
    default:
      return { type: 'progress', at };
  }
}

function usageOf({ usage }: Fields): RecordStep[] {
  const { input, output, cacheRead, cacheWrite, cost } = fieldsOf(usage);
  return usageSteps({ input, output, cache_read: cacheRead, cache_write: cacheWrite }, fieldsOf(cost).total);
}

async function locate(host: Host, run: AgentProcess, siblings: readonly AgentProcess[]): Promise<RecordLocation> {
  if (run.session?.kind !== 'path') return locateByFolder(host, run, siblings);
  const path = run.session.value;
  const { cwd } = await readHeader(host, path, 16_000);
  if (cwd === run.cwd) return { sources: [sourceAt(path)], certain: true, watch: [path] };
  const filedUnder = posix.basename(posix.dirname(path));
  const isFiledElsewhere = /^--.*--$/.test(filedUnder) && filedUnder !== folderNameOf(run.cwd);
  if (cwd === undefined && !isFiledElsewhere) return { sources: [], certain: false, unwritten: path, watch: [path] };

  // Another folder's conversation belongs to another pi, unless this one resumed it. The screen will confirm that.
  const own = await locateByFolder(host, run, siblings);
  if (cwd === undefined || siblings.some((other) => other.cwd === cwd)) return own;
  return { sources: [sourceAt(path), ...own.sources], certain: true, isInferred: true, watch: [path, ...own.watch] };
}

const locateByFolder: RecordReader['locate'] = async (host, run, siblings) => {
  const facts = await host.process(run.pid, ['PI_CODING_AGENT_DIR', 'PI_CODING_AGENT_SESSION_DIR']);
  if (!facts) return NOT_FOUND;
  const folder = await findFolder(host, run, facts);
  const candidates: Candidate[] = [];
  for (const { path, modifiedAt } of await listChangedSince(host, folder, facts.startedAt)) {
    const { cwd, timestamp } = await readHeader(host, path, 16_000);
    if (cwd === run.cwd) candidates.push({ ...sourceAt(path), createdAt: timeOf(timestamp), modifiedAt });
  }
  const couldBegin = ({ createdAt }: Candidate) =>
    createdAt >= facts.startedAt && createdAt < facts.startedAt + MAX_START_MS;
  const chosen = await chooseSource(candidates, { host, run, siblings, couldBegin, tail: piRecords.tail });
  return { ...chosen, watch: [folder, ...chosen.sources.map(({ path }) => path)] };
};

/** A transcript is called `<time>_<id>.jsonl`. */
const sourceAt = (path: string) => ({ conversation: posix.basename(path, '.jsonl').replace(/^[^_]*_/, ''), path });

async function findFolder(host: Host, { argv, cwd }: AgentProcess, { home, environment }: ProcessInfo) {
  const resolve = (path: string) => posix.resolve(cwd, expandHome(path, home));
  const agent = resolve(optionOf(argv, '--agent-dir') ?? environment.PI_CODING_AGENT_DIR ?? '~/.pi/agent');
  const chosen =
    optionOf(argv, '--session-dir') ||
    environment.PI_CODING_AGENT_SESSION_DIR ||
    stringOf((await readJson(host, resolve('.pi/settings.json'))).sessionDir) ||
    stringOf((await readJson(host, posix.join(agent, 'settings.json'))).sessionDir);
  return chosen ? resolve(chosen) : posix.join(agent, 'sessions', folderNameOf(cwd));
}

const folderNameOf = (cwd: string) => `--${cwd.slice(1).replace(/[/\\:]/g, '-')}--`;
